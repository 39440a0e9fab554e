"""`kosyak health`."""

from pathlib import Path
from typing import Any

import click

from kosyak.internal.address import hint_for, is_on_this_machine, target_of
from kosyak.internal.parameters import FileName, is_typed, server_option, tls_ca_option, tls_option
from kosyak.internal.terminal import Failure
from kosyak.internal.text_files import read_pem
from kosyak_service._base.settings import Address, Settings, address

_HEALTH_SECONDS = 5


@click.command()
@server_option("The server to ask, as its clients reach it.", may_go_unused=True)
@tls_option
@tls_ca_option
@click.option(
    "--listen",
    type=address,
    envvar="KOSYAK_LISTEN",
    show_envvar=True,
    help="In place of --server: where the server on this machine listens.",
)
@click.option(
    "--tls-cert",
    type=FileName(),
    envvar="KOSYAK_TLS_CERT",
    show_envvar=True,
    help="With it: use TLS, and trust that server's own PEM chain, whatever name it bears.",
)
def health(
    server: str,
    tls: bool | None,
    tls_ca: Path | None,
    listen: Address | None,
    tls_cert: Path | None,
) -> None:
    """Ask a server whether it can take moves.

    Exits with 0 if it can, and with 1 if it does not answer or its store is down.
    """
    # Imported here so that `kosyak --help` does not load gRPC.
    import grpc
    from grpc_health.v1 import health_pb2, health_pb2_grpc

    if is_typed("server") and (is_typed("listen") or is_typed("tls_cert")):
        raise click.UsageError("--listen and --tls-cert do not go with --server.")
    trusted, options = None, dict[str, int | str]()
    # A server's own variables come first, or a container's check could ask some other server.
    if is_own := (listen or tls_cert) and not is_typed("server"):
        own = listen or Settings.listen
        # On either wildcard, gRPC listens on IPv4 too. A container may have no ::1.
        own = own._replace(host="127.0.0.1") if own.host in ("0.0.0.0", "::") else own
        server, tls = str(own), bool(tls_cert)
        if tls_cert:
            trusted, name = _chain_and_name(tls_cert)
            options["grpc.ssl_target_name_override"] = str(own._replace(host=name))
    else:
        try:
            server, tls = target_of(server, True if tls_ca else tls)
            trusted = read_pem(tls_ca) if tls_ca else None
        except ValueError as error:
            raise Failure(str(error)) from None
    options["grpc.enable_http_proxy"] = int(not (is_own or is_on_this_machine(server)))
    if tls:
        credentials = grpc.ssl_channel_credentials(trusted)
        channel = grpc.secure_channel(server, credentials, list(options.items()))
    else:
        channel = grpc.insecure_channel(server, list(options.items()))
    with channel:
        stub: Any = health_pb2_grpc.HealthStub(channel)  # Its type stubs lack the methods.
        try:
            reply = stub.Check(health_pb2.HealthCheckRequest(), timeout=_HEALTH_SECONDS)
        except grpc.RpcError as error:
            cause = error.details() or ""
            hint = "" if is_own else hint_for(cause, tls=tls, has_authority=bool(trusted))
            raise Failure(f"no answer from {server}: {cause}{hint}") from None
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
