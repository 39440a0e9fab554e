"""A command starts quickly because it imports only what it needs."""

import pytest

from kosyak_cli.main import main
from tests.cli.running import kosyak, kosyak_process
from tests.records.golden import GOLDEN

HEAVY = {"grpc", "numpy", "asyncio", "rich.console", "kosyak.bots", "kosyak_service"}


@pytest.mark.parametrize(
    ("arguments", "unneeded"),
    [
        (["--help"], {*HEAVY, "kosyak.engine"}),
        (["verify", GOLDEN], HEAVY),
        (["games", "--help"], {"numpy", "rich.console"}),
    ],
    ids=["help", "verify", "games"],
)
def test_a_quick_command_imports_nothing_heavy(arguments, unneeded):
    run = kosyak_process(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.split("|")[-1].strip() for line in run.stderr.decode().splitlines()}
    assert run.returncode == 0 and "click" in imported
    assert not imported & unneeded


@pytest.mark.parametrize("name", main.commands)
def test_the_list_of_commands_says_what_each_says_of_itself(name):
    _, summary, *_ = kosyak(name, "--help").stdout.split("\n\n")
    assert " ".join(summary.split()).startswith(main.commands[name].help)
