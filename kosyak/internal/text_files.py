"""Text files, certificates and keys as editors save them."""

import os
from pathlib import Path


def read_text(file: str | os.PathLike[str]) -> str:
    """Without byte order marks, which joined files have in the middle too."""
    raw = Path(file).read_bytes()
    # Windows PowerShell saves text as UTF-16.
    encoding = "utf-16" if raw[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8"
    return raw.decode(encoding, "replace").replace("\ufeff", "")


def read_pem(file: str | os.PathLike[str]) -> bytes:
    """Raises `ValueError` if it holds nothing in PEM form."""
    lines = [line.strip() for line in read_text(file).splitlines()]
    # A file that lacks its last line break runs into the one that was joined to it.
    text = "\n".join(filter(None, lines)).replace("----------BEGIN", "-----\n-----BEGIN")
    if "-----BEGIN " not in text:
        raise ValueError(f"{file} is not in PEM form: it has no -----BEGIN line")
    return f"{text}\n".encode("ascii", "replace")
