"""The server's certificate and key."""

import ssl
from pathlib import Path
from tempfile import TemporaryDirectory

from kosyak.internal.text_files import read_pem
from kosyak_service._settings import Settings, StartupError


def key_and_chain(settings: Settings) -> tuple[bytes, bytes]:
    assert settings.tls_key and settings.tls_cert
    return read_pem(settings.tls_key), read_pem(settings.tls_cert)


def server_context(settings: Settings) -> ssl.SSLContext | None:
    if not (settings.tls_cert and settings.tls_key):
        return None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        key, chain = key_and_chain(settings)
        if _is_plain(settings.tls_key, key) and _is_plain(settings.tls_cert, chain):
            context.load_cert_chain(settings.tls_cert, settings.tls_key, password=b"")
            return context
        # Python loads them only from a file. The folder is its owner's alone.
        with TemporaryDirectory() as folder:
            Path(folder, "both.pem").write_bytes(key + chain)
            context.load_cert_chain(Path(folder, "both.pem"), password=b"")
    except (OSError, ValueError) as error:
        raise StartupError(
            "--tls-cert and --tls-key must be a PEM certificate and its unencrypted key: "
            f"{getattr(error, 'strerror', None) or error}"
        ) from None
    return context


def _is_plain(file: Path, pem: bytes) -> bool:
    return file.read_bytes().split() == pem.split() and b"\n " not in file.read_bytes()
