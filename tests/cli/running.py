import os
import subprocess
import sys

from click.testing import CliRunner

from kosyak_cli.main import main

KOSYAK = [sys.executable, "-m", "kosyak_cli"]
HOSTILE_NAME = "[red]x[/b]:cat:\x1b[2J\x9b\u202e\n"


def kosyak(*args, input=None, env=None):
    """Runs the command in this process. An exception that would be a traceback fails the test."""
    args = [str(arg) for arg in args]
    return CliRunner().invoke(main, args, input=input, env=env, catch_exceptions=False)


def kosyak_process(*args, env=None, **options):
    return subprocess.run(
        [*KOSYAK, *map(str, args)], capture_output=True, env=os.environ | (env or {}), **options
    )


def error_of(run):
    """The one line that a failed command leaves."""
    assert run.exit_code == 1
    (line,) = run.stderr.splitlines()
    return line
