"""HAProxy with the very file that deploy/ ships, on loopback."""

import os
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import trustme

from tests.harness.postgres import free_port
from tests.harness.tools import require

CONFIGURATION = Path(__file__).parents[2] / "deploy" / "haproxy.cfg"


class Front(NamedTuple):
    address: str
    other_address: str
    """On IPv6, so that a caller there counts as another one."""
    authority: Path


@contextmanager
def haproxy(folder, one, other):
    """In front of two `RunningServer`s."""
    program = require("haproxy", f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    port, authority, pem = free_port(), trustme.CA(), folder / "site.pem"
    front = Front(f"127.0.0.1:{port}", f"[::1]:{port}", folder / "authority.pem")
    authority.cert_pem.write_to_path(front.authority)
    authority.issue_cert("127.0.0.1", "::1").private_key_and_cert_chain_pem.write_to_path(pem)
    environment = {"PROXY_LISTEN": f"{front.address},{front.other_address}", "PROXY_PEM": str(pem)}
    for number, server in enumerate((one, other), 1):
        environment |= {f"GRPC_{number}": server.address, f"WEB_{number}": server.http_address}
    with subprocess.Popen([program, "-db", "-f", CONFIGURATION], env=environment) as process:
        try:
            while not _is_listening(port):
                assert process.poll() is None, "HAProxy did not start"
                time.sleep(0.05)
            yield front
        finally:
            process.kill()


def _is_listening(port):
    with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False
