"""`kosyak health`."""

import socket
import ssl
from ipaddress import ip_address
from pathlib import Path
from typing import Any

import click

from kosyak.internal.terminal import Failure
from kosyak.internal.text_files import read_pem
from kosyak_service._settings import Address, Settings, address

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
        options.append(("grpc.ssl_target_name_override", _certified_name(server, tls_cert)))
        credentials = grpc.ssl_channel_credentials(read_pem(tls_cert))
        channel = grpc.secure_channel(str(server), credentials, options)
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


def _certified_name(server: Address, chain: Path) -> str:
    """gRPC insists on a name in the certificate, which seldom has the address listened on."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    context.set_alpn_protocols(["h2"])
    try:
        context.load_verify_locations(cadata=read_pem(chain).decode())
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or "it is not in PEM form"
        raise Failure(f"cannot read a PEM certificate in {chain}: {cause}") from None
    try:
        with (
            socket.create_connection(server, _HEALTH_SECONDS) as plain,
            context.wrap_socket(plain) as secure,
        ):
            certificate: dict[str, Any] = secure.getpeercert() or {}
    except ssl.SSLCertVerificationError as error:
        raise Failure(f"{server} is not certified by {chain}: {error.verify_message}") from None
    except (OSError, UnicodeError) as error:
        raise Failure(f"no answer over TLS from {server}: {error}") from None
    subject = [pair for part in certificate["subject"] for pair in part]
    for kind, name in [*certificate.get("subjectAltName", ()), *subject]:
        if kind == "IP Address":
            return str(Address(ip_address(name).compressed, server.port))
        if kind in ("DNS", "commonName"):
            return str(name).replace("*", "any")
    raise Failure(f"the certificate of {server} names no host")
