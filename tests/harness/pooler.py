"""PgBouncer in front of the tests' PostgreSQL."""

import os
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.harness.postgres import free_port
from tests.harness.tools import require

_SETTINGS = """
[databases]
* = host=127.0.0.1 port={target}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = trust
auth_file = {folder}/users
pool_mode = {mode}
server_round_robin = 1
server_login_retry = 1
"""


@contextmanager
def pooler(target, mode="transaction"):
    """Gives its port."""
    command, port = [require("pgbouncer"), "--quiet"], free_port()
    if os.geteuid() == 0:
        command += ["--user", "postgres"]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        Path(folder, "users").write_text('"kosyak" ""\n')
        settings = Path(folder, "pgbouncer.ini")
        settings.write_text(_SETTINGS.format(target=target, port=port, folder=folder, mode=mode))
        with subprocess.Popen([*command, settings]) as process:
            try:
                while not _is_open(port):
                    assert process.poll() is None, "PgBouncer did not start"
                    time.sleep(0.02)
                yield port
            finally:
                process.kill()


def _is_open(port):
    with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False
