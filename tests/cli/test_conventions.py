"""What every command reads in the same way."""

import re
from datetime import UTC, datetime, timedelta

import click
import pytest

from kosyak_cli.main import main
from tests.cli.running import API_KEY, kosyak


def commands():
    for name in main.commands:
        _, command, _ = main.resolve_command(click.Context(main), [name])
        yield [name], command
        yield from (([name, each], sub) for each, sub in getattr(command, "commands", {}).items())


def test_a_dash_never_names_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    named = [
        [*words, *[param.opts[0]] * isinstance(param, click.Option), "-"]
        for words, command in commands()
        for param in command.params
        if isinstance(param.type, click.Path) and not param.type.allow_dash
    ]
    assert {"play --record -", "arena --save -", "backup -"} < set(map(" ".join, named))
    for words in named:
        assert "- would mean standard input or output" in kosyak(*words).stderr, words
    for words in (["serve"], ["backup", "copy"], ["restore", "copy"]):
        assert "not a plain file name" in kosyak(*words, "--store", "-").stderr
    assert not list(tmp_path.iterdir())


def test_every_duration_takes_the_same_units():
    durations = {
        (words[-1], param.name): param.type
        for words, command in commands()
        for param in command.params
        if re.search("timeout|retention|pace|ttl|heartbeat", param.name)
    }
    assert {("serve", "retention"), ("issue-token", "ttl"), ("replay", "pace")} < set(durations)
    for (command, _), read in durations.items():
        assert read("30s") == read("0.5m") == read(" 30000 ms")
        assert command == "serve" or read("30") == read("30s") == 30
        for wrong in ("nan", "-1s", "inf", "30x", "", *["30"] * (command == "serve")):
            with pytest.raises(click.BadParameter, match="such as 30s"):
                read(wrong)


def test_a_token_lasts_for_days(cli_server):
    variables = {"KOSYAK_SERVER": cli_server.address, "KOSYAK_API_KEY": API_KEY}
    soonest = datetime.now(UTC) + timedelta(days=7, minutes=-1)
    run = kosyak("games", "issue-token", "--player", "anya", "--ttl", "7d", env=variables)
    expiry = datetime.fromisoformat(re.search("at (.*) UTC", run.stderr)[1] + "Z")
    assert soonest <= expiry <= datetime.now(UTC) + timedelta(days=7)


def test_a_contest_of_local_bots_goes_to_a_server_only_if_that_is_typed(cli_server, client):
    variables = {"KOSYAK_SERVER": cli_server.address, "KOSYAK_API_KEY": API_KEY}
    for flags, kept in (((), 0), (("--server", cli_server.address), 2)):
        run = kosyak("arena", "at home=greedy", "random", "--games", 2, *flags, env=variables)
        names = [player.name for game in client.list_games() for player in game.players]
        assert run.exit_code == 0 and names.count("at home") == kept
    variables["KOSYAK_SERVER"] = ""
    assert kosyak("arena", "greedy", "random", "--games", 2, env=variables).exit_code == 0
    assert "a host and a port" in kosyak("arena", "@anya", "random", env=variables).stderr


def test_help_lists_every_command_and_option_once():
    for words, command in [([], main), *commands()]:
        rows = re.findall(
            r"^  (?:-\w, )?(\S+)(?:  | [A-Z/\[]|$)", kosyak(*words, "-h").stdout, re.M
        )
        options = [max(p.opts, key=len) for p in command.params if isinstance(p, click.Option)]
        for name in (*options, *getattr(command, "commands", ())):
            assert rows.count(name) == 1, (words, name)
    shown = kosyak("tournament", "--help").stdout
    order = "Options:", "--save", "Limits", "--memory", "Rules:", "--turn-limit", "On a server:"
    assert sorted(order, key=shown.index) == list(order)
