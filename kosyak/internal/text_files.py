"""Text files, certificates and keys as editors save them."""

import os
from pathlib import Path


def read_text(file: str | os.PathLike[str]) -> str:
    """Raises `ValueError` unless it is UTF-8, with or without a byte order mark."""
    try:
        return Path(file).read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError(f"{file} is not UTF-8 text: save it as UTF-8") from None


def read_pem(file: str | os.PathLike[str]) -> bytes:
    """In ASCII. Raises `ValueError` if it holds nothing in PEM form."""
    if "-----BEGIN " not in (text := read_text(file)):
        raise ValueError(f"{file} is not in PEM form: it has no -----BEGIN line")
    return text.encode("ascii", "replace")
