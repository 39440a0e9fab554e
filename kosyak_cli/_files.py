"""Where records are written."""

from pathlib import Path

from kosyak.internal.terminal import Failure


def save_record(text: str, file: Path) -> None:
    try:
        file.write_bytes(text.encode())
    except OSError as error:
        raise Failure(f"cannot write {file}: {error.strerror}") from None
