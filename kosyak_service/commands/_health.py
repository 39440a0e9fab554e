"""`kosyak health`."""

from pathlib import Path
from typing import Any

import click

from kosyak.internal.terminal import Failure
from kosyak.internal.text_files import read_pem
from kosyak_service._base.settings import Address, Settings, address

_HEALTH_SECONDS = 5


@click.command()
@click.option(
    "--listen",
    type=address,
    default=str(Settings.listen),
    show_default=True,
    envvar="KOSYAK_LISTEN",
    show_envvar=True,
    help="Where the server listens.",
)
@click.option(
    "--tls-cert",
    type=click.Path(path_type=Path),
    envvar="KOSYAK_TLS_CERT",
    show_envvar=True,
    help="Use TLS, and trust the server's own PEM certificate chain, whatever name it bears.",
)
def health(listen: Address, tls_cert: Path | None) -> None:
    """Ask a server whether it can take moves.

    Exits with 0 if it can, and with 1 if it does not answer or its store is down.
    """
    # Imported here so that `kosyak --help` does not load gRPC.
    import grpc
    from grpc_health.v1 import health_pb2, health_pb2_grpc

    # On either wildcard, gRPC listens on IPv4 too. A container may have no ::1.
    server = listen._replace(host="127.0.0.1") if listen.host in ("0.0.0.0", "::") else listen
    options: list[tuple[str, int | str]] = [("grpc.enable_http_proxy", 0)]
    if tls_cert:
        chain, name = _chain_and_name(tls_cert)
        options.append(("grpc.ssl_target_name_override", str(server._replace(host=name))))
        channel = grpc.secure_channel(str(server), grpc.ssl_channel_credentials(chain), options)
    else:
        channel = grpc.insecure_channel(str(server), options)
    with channel:
        stub: Any = health_pb2_grpc.HealthStub(channel)  # Its type stubs lack the methods.
        try:
            reply = stub.Check(health_pb2.HealthCheckRequest(), timeout=_HEALTH_SECONDS)
        except grpc.RpcError as error:
            raise Failure(f"no answer from {server}: {error.details()}") from None
    if reply.status != reply.SERVING:
        raise Failure(f"{server} is not serving: its store is down or full, or it is stopping")
    click.echo(f"{server} is serving")


def _chain_and_name(file: Path) -> tuple[bytes, str]:
    """gRPC insists on a name of the certificate's, and the address listened on is seldom one."""
    from cryptography import x509

    try:
        extensions = x509.load_pem_x509_certificate(chain := read_pem(file)).extensions
        names = extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    except (OSError, ValueError, x509.ExtensionNotFound) as error:
        raise Failure(f"cannot read a PEM certificate with a name in {file}: {error}") from None
    return chain, str(names[0].value).replace("*", "any")
