"""The server's certificate and key, for both transports."""

import ssl
from pathlib import Path

import grpc

from kosyak.internal.text_files import read_pem
from kosyak_service._base.settings import StartupError

# With any other key, gRPC fails every handshake.
_USABLE_KEYS = "RSA", "secp256r1", "secp384r1"


class Certificate:
    context: ssl.SSLContext
    """For the HTTP transport's next connection."""

    def __init__(self, chain_file: Path, key_file: Path) -> None:
        self._chain_file, self._key_file = chain_file, key_file
        self.reload()

    def reload(self) -> None:
        """Changes nothing if it raises."""
        # It is slow to import, and most servers have no certificate.
        from kosyak_service._transports.key_kinds import kind_of_key

        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        try:
            key, chain = read_pem(self._key_file), read_pem(self._chain_file)
            context.load_cert_chain(self._chain_file, self._key_file, password=b"")
            kind = kind_of_key(chain)
        except (OSError, ValueError) as error:
            raise StartupError(
                f"--tls-cert {self._chain_file} and --tls-key {self._key_file} must be "
                f"a PEM certificate and its unencrypted key: {error}"
            ) from None
        if kind not in _USABLE_KEYS:
            raise StartupError(
                f"--tls-key {self._key_file} is of the kind {kind}, which gRPC cannot use: "
                "get a certificate for an RSA, P-256 or P-384 key"
            )
        self.context = context
        self._unfetched: grpc.ServerCertificateConfiguration | None
        self._unfetched = grpc.ssl_server_certificate_configuration([(key, chain)])

    def grpc_credentials(self) -> grpc.ServerCredentials:
        """gRPC asks before each handshake whether there is a new certificate."""

        def fetch() -> grpc.ServerCertificateConfiguration | None:
            fetched, self._unfetched = self._unfetched, None
            return fetched

        first = fetch()
        assert first
        return grpc.dynamic_ssl_server_credentials(first, fetch)  # type: ignore[arg-type]
