"""A PostgreSQL server of the tests' own."""

import os
import re
import shutil
import socket
import subprocess
import tempfile
from itertools import count
from pathlib import Path


def search_path():
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    return os.pathsep.join([os.environ["PATH"], *map(str, debian)])


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Postgres:
    def __init__(self, fsync=False):
        """Only a crash of the machine needs fsync, and no test has one."""
        self._fsync = fsync
        self._bin = Path(shutil.which("initdb", path=search_path())).resolve().parent
        self._folder = Path(tempfile.mkdtemp(prefix="kosyak-postgres-"))
        # PostgreSQL refuses to run as root.
        self._user = "postgres" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(self._folder, self._user)
        self.port = free_port()
        self._numbers = count(1)

    def __enter__(self):
        self._run("initdb", "-D", "data", "-U", "kosyak", "-A", "trust", "-E", "UTF8", "--no-sync")
        self.start()
        return self

    def __exit__(self, *_):
        try:
            self.stop()
        finally:
            shutil.rmtree(self._folder)

    def start(self):
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories=''"
        options += f" -c fsync={self._fsync}"
        self._run("pg_ctl", "start", "-w", "-D", "data", "-l", "log", "-o", options)

    def stop(self):
        """As in a crash: the next start recovers from the write-ahead log."""
        if (self._folder / "data/postmaster.pid").exists():
            self._run("pg_ctl", "stop", "-w", "-D", "data", "-m", "immediate")

    def back_up(self):
        """Takes a base backup of the running server, for `fail_over`."""
        folder = f"backup{next(self._numbers)}"
        options = "--checkpoint=fast", "--no-sync", "--no-manifest"
        self._run("pg_basebackup", "-d", self._url("postgres"), "-D", folder, *options)
        return self._folder / folder

    def fail_over(self, backup):
        """Crashes, and comes back without all that followed the backup, as a late standby would."""
        self.stop()
        shutil.rmtree(self._folder / "data")
        backup.rename(self._folder / "data")
        self.start()

    def new_database(self):
        name = f"games{next(self._numbers)}"
        self.sql(self._url("postgres"), f"CREATE DATABASE {name}")
        return self._url(name)

    def sql(self, url, statement):
        return self._run("psql", url, "-XAtq", "-v", "ON_ERROR_STOP=1", "-c", statement).strip()

    def dump(self, url, *options):
        return self._run("pg_dump", *options, url)

    def deadlocks(self):
        """Those that it has broken up so far, each with the statements in it."""
        log = (self._folder / "log").read_text(errors="replace")
        return re.findall(r"deadlock detected(.*?)HINT:", log, re.DOTALL)

    def _url(self, name):
        return f"postgresql://kosyak@127.0.0.1:{self.port}/{name}"

    def _run(self, program, *arguments):
        # Not subprocess's own `user`: that needs a real fork, which gRPC does not survive.
        as_user = ["runuser", "-u", self._user, "--"] if self._user else []
        command = [*as_user, self._bin / program, *arguments]
        done = subprocess.run(command, cwd=self._folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout
