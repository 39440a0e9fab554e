import json
import socket
from uuid import uuid4

import pytest
import trustme

from kosyak.records import Record
from kosyak_client import Bot, Client, GameNotFound
from kosyak_service.testing import running_server
from tests.cli.running import API_KEY, at_a_keyboard, error_of, kosyak, kosyak_process
from tests.records.golden import GOLDEN


@pytest.fixture
def games(cli_server):
    def run(*args, **env):
        env = {"KOSYAK_SERVER": cli_server.address, "KOSYAK_API_KEY": API_KEY, **env}
        return kosyak("games", *args, env=env)

    return run


@pytest.fixture
def room():
    return str(uuid4())


@pytest.fixture
def table(client, room):
    return client.create_game(
        ["Аня", Bot("greedy")],
        hands=["7S", "QC 2C"],
        dealer=1,
        labels={"room": room, "note": "a=b"},
        player_ids=[f"user-{room}", ""],
    )


def ids(run):
    return [game["game_id"] for game in json.loads(run.stdout)]


def test_list_filters_by_label_player_and_state(games, client, table, room):
    other = client.create_game(["A", "B"], labels={"room": room})
    table.seat(0).play("7S", turn=1)
    here = ["list", "--json", "--label", f"room={room}"]
    assert ids(games(*here)) == [other.game_id, table.game_id]
    assert ids(games(*here, "--limit", 1)) == [other.game_id]
    assert ids(games(*here, "--state", "live")) == [other.game_id]
    assert ids(games(*here, "--state", "finished")) == [table.game_id]
    assert ids(games(*here, "--label", "note=a=b")) == [table.game_id]
    (found,) = json.loads(games("list", "--json", "--player", f"user-{room}").stdout)
    assert found["result"] == {"reason": "WENT_OUT", "winners": [0], "hands": ["", "2C QC"]}
    assert found["players"][0] == {"name": "Аня", "bot": "", "open": False, "host": False}
    heading, line = games("list", "--player", f"user-{room}").stdout.splitlines()
    assert line.startswith(table.game_id) and "Аня*, greedy  note=a=b" in line
    assert heading.index("STATE") == line.index("WENT_OUT")


def test_list_reads_every_page(games, client, room):
    made = [client.create_game(["A", "B"], labels={"room": room}).game_id for _ in range(105)]
    assert sorted(ids(games("list", "--json", "--label", f"room={room}"))) == sorted(made)


def test_an_empty_list(games, room):
    assert ids(games("list", "--json", "--player", room)) == []
    run = games("list", "--player", room)
    assert (run.exit_code, run.stdout, run.stderr) == (0, "", "No games found.\n")


def test_show_gives_the_standing_and_no_hand(games, table, room):
    shown = games("show", table.game_id).stdout
    assert "live, turn 1, Аня to move" in shown and f"Аня, id user-{room}, cards 1" in shown
    data = json.loads(games("show", table.game_id, "--json").stdout)
    assert (data["card_counts"], data["labels"]["room"], data["result"]) == ([1, 2], room, None)
    assert "QC" not in shown + str(data)


def test_abort_export_and_delete(games, table, room, tmp_path):
    assert "(GAME_NOT_OVER)" in error_of(games("export", table.game_id))
    assert games("abort", table.game_id).exit_code == 0
    assert "ABORTED (host)" in games("show", table.game_id).stdout
    record = games("export", table.game_id).stdout_bytes
    assert "ABORTED, won by nobody" in kosyak("verify", "-", input=record).stdout
    assert room.encode() not in record
    games("export", table.game_id, "-o", tmp_path / "game.json")
    assert (tmp_path / "game.json").read_bytes() == record
    (notes := tmp_path / "notes").write_text("mine")
    assert "already exists" in error_of(games("export", table.game_id, "-o", notes))
    assert notes.read_text() == "mine"
    assert "cannot write" in error_of(games("export", table.game_id, "-o", tmp_path / "no" / "x"))
    assert games("delete", table.game_id).exit_code == 0
    assert "(GAME_NOT_FOUND)" in error_of(games("show", table.game_id))


def test_a_time_bank_and_a_wait_that_is_paused(games, client):
    clock = {"turn_timeout": 600, "time_bank": 3600, "resign_after_timeouts": 1}
    game = client.create_game(["Аня", "Борис"], **clock).game_id
    shown = games("show", game).stdout
    assert "turn 600 s, bank 3600 s, timeouts to resign 1" in shown
    assert shown.count("wins 0, bank 3600 s") == 2
    facts = json.loads(games("show", game, "--json").stdout)
    assert facts.items() >= (clock | {"time_banks_left": [3600, 3600]}).items()
    games("stop-clock", game)
    assert "waits for latecomers" in games("start-clock", game).stdout
    assert "is running" in games("start-clock", game, "--without-latecomers").stdout


def test_the_clock_a_walkover_and_new_tokens(games, client):
    table = client.create_game(["Аня", "Борис"], player_ids=["u1", "u2"], turn_timeout=600)
    token = games("issue-token", "--player", "u1", "--ttl", 600).stdout.strip()
    assert client.seat(table.game_id, token).view().seat == 0
    assert json.loads(games("list", "--json", KOSYAK_API_KEY=token).stdout)[0]["viewer_seat"] == 0
    assert games("revoke-tokens", "u1").exit_code == 0
    assert "(BAD_TOKEN)" in error_of(games("list", KOSYAK_API_KEY=token))
    reader = games("issue-token", "--reader").stdout.strip()
    assert ids(games("list", "--json", "--table", table.game_id, KOSYAK_API_KEY=reader))
    assert "is running" in games("start-clock", table.game_id).stdout
    assert "is stopped" in games("stop-clock", table.game_id).stdout
    assert "the clock is stopped" in games("show", table.game_id).stdout
    games("resign", table.game_id, "--seat", 1)
    record = Record.from_json(games("export", table.game_id, KOSYAK_API_KEY=reader).stdout)
    assert record.players[1].departure == "never_came"
    link = games("replace-token", table.link, "--role", "host").stdout.strip()
    assert json.loads(games("show", link, "--json").stdout)["departures"] == [None, "never_came"]
    assert "(BAD_TOKEN)" in error_of(games("show", table.link))
    assert games("replace-token", link).exit_code == games("issue-token").exit_code == 2


def test_delete_asks_at_a_terminal(table):
    with at_a_keyboard("games", "delete", table.link) as terminal:
        terminal.expect("for good?")
        terminal.type("\n")
        assert terminal.ending()[0] == 1
    assert table.view().result is None
    with at_a_keyboard("games", "delete", table.link, "--yes") as terminal:
        assert terminal.ending() == (0, "")
    with pytest.raises(GameNotFound):
        table.view()


def test_a_host_token_or_link_needs_no_key(games, table):
    assert "host --token" in error_of(games("show", table.game_id, KOSYAK_API_KEY=None))
    assert games("show", table.game_id, "--token", table.token, KOSYAK_API_KEY=None).exit_code == 0
    assert "(NOT_ALLOWED)" in error_of(games("abort", table.spectator().link))
    assert kosyak("games", "abort", table.link).exit_code == 0


def test_a_blank_value_is_refused_and_stands_for_no_default(games, table):
    for run in (
        games("list", "--player", ""),
        games("list", "--table", ""),
        games("waiting", "--player", ""),
        games("abort", table.game_id, "--token", ""),
        games("abort", table.game_id, KOSYAK_TOKEN=""),
        games("list", KOSYAK_API_KEY=""),
        games("list", KOSYAK_SERVER=""),
        games("list", KOSYAK_TLS_CA=""),
    ):
        assert (run.exit_code, run.stdout) == (2, "")
        assert "blank" in run.stderr or "is set, but empty" in run.stderr
    assert table.view().result is None


def test_tls_that_is_asked_for_applies_to_a_link_too(table):
    assert "the server has no TLS" in error_of(kosyak("games", "show", table.link, "--tls"))


def test_keys_and_addresses(games, cli_server):
    assert games("list", "--limit", 1, "--server", f"http://{cli_server.address}").exit_code == 0
    assert "(BAD_TOKEN)" in error_of(games("list", "--api-key", "wrong"))
    assert games("list", "--limit", 1, KOSYAK_API_KEY=f"{API_KEY} older").exit_code == 0


def test_bad_arguments(games):
    assert "is not KEY=VALUE" in games("list", "--label", "room").stderr
    assert "a host and a port" in error_of(games("list", "--server", "50051"))
    assert f"{GOLDEN} " in error_of(games("list", "--tls-ca", GOLDEN))
    assert "two values" in games("list", "--label", "a=1", "--label", "a=2").stderr
    assert "not valid text" in error_of(games("show", "\udcff"))


@pytest.mark.slow
def test_no_server_is_one_line():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        line = error_of(kosyak("games", "list", "--server", address))
    assert f"no answer from a Kosyak server at {address}" in line


def test_tls_with_a_private_authority(tmp_path):
    authority, ca, cert = trustme.CA(), tmp_path / "ca.pem", tmp_path / "server.pem"
    authority.cert_pem.write_to_path(ca)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(cert)
    with (
        running_server("--tls-cert", str(cert), "--tls-key", str(cert)) as server,
        Client(server.address, tls=ca) as client,
    ):
        table = client.create_game(["A", "B"], hands=["7S", "QC"], dealer=1)
        listing = ["games", "list", "--json", "--server", server.address]
        assert ids(kosyak(*listing, "--tls-ca", ca)) == [table.game_id]
        assert "You won." in kosyak("play", table.seat(0).link, "--tls-ca", ca, input="7\n").stdout
        assert "A won." in kosyak("watch", table.link, env={"KOSYAK_TLS_CA": str(ca)}).stdout
        untrusted = kosyak_process(*listing, "--tls", text=True)
    (line,) = untrusted.stderr.splitlines()
    assert untrusted.returncode == 1 and "certificate" in line.lower()
