"""`bot`, `play` and `watch` take the browser's links, and `bot` takes invitations."""

import re
import shlex
import signal
import socket
import sys

import pytest
import trustme

from kosyak_client import Bot, Client, Player
from kosyak_service.testing import running_server
from tests.cli.running import at_a_keyboard, error_of, kosyak

DEAL = {"hands": ["7S", "QC"], "dealer": 1}


@pytest.fixture(scope="module")
def web_server(tmp_path_factory):
    store = tmp_path_factory.mktemp("links") / "games.db"
    with running_server("--http", "127.0.0.1:0", "--store", str(store)) as server:
        yield server


@pytest.fixture
def client(web_server):
    with Client(web_server.address) as client:
        yield client


def in_browser(server, kind, role, scheme="http"):
    return f"{scheme}://{server.http_address}/#{kind}/{role.game_id}/{role.token}"


@pytest.mark.parametrize("from_browser", [False, True])
def test_a_bot_accepts_an_invitation_and_says_how_to_come_back(web_server, client, from_browser):
    table = client.create_game([Player(open=True), Bot("greedy")], **DEAL)
    invitation = table.invitation(0)
    link = in_browser(web_server, "invitation", invitation) if from_browser else invitation.link
    assert "no file" in error_of(kosyak("bot", "typo.py:play", link))
    run = kosyak("bot", "Робот=greedy", link)
    assert "Робот won." in run.stdout and table.view().players[0].name == "Робот"
    assert "(BAD_TOKEN)" in error_of(kosyak("bot", "greedy", link))
    back = shlex.split(re.search("kosyak (bot .*)", run.stdout)[1])
    assert back[-1].startswith("http" if from_browser else "kosyak")
    assert "Робот won." in kosyak(*back).stdout


def test_a_person_plays_and_watches_from_a_link_that_a_messenger_has_spoiled(web_server, client):
    table = client.create_game(["Аня", Bot("greedy")], **DEAL)
    link = in_browser(web_server, "seat", table.seat(0)) + f"/{table.token}"
    assert "You won." in kosyak("play", link.replace("#", "%23") + ").", input="7\n").stdout
    watching = in_browser(web_server, "spectator", table.spectator())
    assert "Аня won." in kosyak("watch", watching).stdout
    assert "has no seat" in error_of(kosyak("play", watching))


def test_a_browser_link_to_this_machine_skips_the_proxy(web_server, client):
    link = in_browser(web_server, "host", client.create_game(["Аня", "Боря"]))
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        proxy = {"http_proxy": f"http://127.0.0.1:{deaf.getsockname()[1]}"}
        run = kosyak("games", "show", link, env=proxy | {"no_proxy": None, "NO_PROXY": None})
    assert "live, turn 1" in run.stdout


def test_games_takes_the_browsers_host_links(web_server, client):
    table = client.create_game(["Аня", Bot("greedy")], labels={"room": "hall"})
    assert "room=hall" in kosyak("games", "show", in_browser(web_server, "host", table)).stdout
    seat = in_browser(web_server, "seat", table.seat(0))
    assert "(NOT_ALLOWED)" in error_of(kosyak("games", "abort", seat))
    assert "Aborted" in kosyak("games", "abort", f"{seat}/{table.token}").stdout


@pytest.mark.parametrize("from_browser", [False, True])
def test_looking_with_a_seats_link_starts_no_clock(web_server, client, from_browser):
    table = client.create_game(["Аня", Bot("greedy")], turn_timeout=600, **DEAL)
    link = in_browser(web_server, "seat", table.seat(0)) if from_browser else table.seat(0).link
    assert "Аня to move" in kosyak("games", "show", link).stdout
    with at_a_keyboard("watch", link) as terminal:
        terminal.expect("dealt.")
        assert (table.view().shown_up, table.view().turn_deadline) == ({1}, None)


def test_a_wrong_browser_link_is_explained_without_its_token(web_server, client):
    seat = client.create_game(["Аня", "Боря"]).seat(0)
    link, page = in_browser(web_server, "seat", seat), f"http://{web_server.http_address}/"
    for wrong, complaint in (
        (link[:-5], "not a whole Kosyak link"),
        (f"{page}#table/abc", "Continue elsewhere"),
        (link.replace("/#", "/elsewhere/#"), f"{page}elsewhere/ answered HTTP 40"),
        (link.replace("http:", "https:"), "the server has no TLS"),
        (link.replace(web_server.http_address, "127.0.0.1:x"), "wrong address"),
    ):
        line = error_of(kosyak("bot", "greedy", wrong))
        assert complaint in line and seat.token[:20] not in line


def test_a_browser_link_over_tls_needs_a_trusted_certificate(tmp_path):
    authority, files = trustme.CA(), [tmp_path / name for name in ("ca", "cert")]
    files[0].write_bytes("\ufeff# Наш центр\r\n".encode() + authority.cert_pem.bytes())
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(files[1])
    flags = "--http", "127.0.0.1:0", "--tls-cert", str(files[1]), "--tls-key", str(files[1])
    with running_server(*flags) as server, Client(server.address, tls=files[0]) as client:
        seat = client.create_game(["Аня", Bot("greedy")], **DEAL).seat(0)
        link = in_browser(server, "seat", seat, "https")
        assert "CERTIFICATE_VERIFY_FAILED" in error_of(kosyak("bot", "greedy", link))
        assert "greedy won." in kosyak("bot", "greedy", link, "--tls-ca", files[0]).stdout


@pytest.mark.slow
def test_a_bot_that_stays_plays_the_rematch_through_a_restart(web_server, client):
    table = client.create_game(["robot", "Аня"], **DEAL)
    link = in_browser(web_server, "seat", table.seat(0))
    with at_a_keyboard("bot", "greedy", link, "--stay") as robot:
        robot.expect("Waiting for the next game")
        assert table.view().next_game_id is None
        anya = table.seat(1).next_game()
        robot.expect(f"of game {anya.game_id}")
        web_server.restart()
        assert anya.run(lambda view: view.legal_moves[0]).winners
        robot.expect("Waiting for the next game")
        robot.process.send_signal(signal.SIGINT)
        status, errors = robot.ending()
    assert status == 0 and set(re.findall(r"127.0.0.1:\d+", errors)) <= {web_server.http_address}


@pytest.mark.parametrize("policy", ["all_seats", "connected_seats"])
def test_a_person_offers_a_rematch_and_a_bot_that_stays_agrees(web_server, client, policy):
    table = client.create_game(["robot", "Аня"], next_game_policy=policy, **DEAL)
    with at_a_keyboard("bot", "greedy", table.seat(0).link, "--stay") as robot:
        robot.expect("Waiting for the next game")
        assert not table.view().wants_next
        run = kosyak("play", in_browser(web_server, "seat", table.seat(1)), input="y\nquit\n")
        second = table.latest_game().view()
        assert "Waiting for the other players" in run.stdout and second.commitment in run.stdout
        robot.expect(f"of game {second.game_id}")


def test_a_command_plays_a_seat(client):
    source = "import json, sys\nfor line in sys.stdin: print(json.loads(line)['legal_moves'][0])"
    seat = client.create_game(["robot", Bot("greedy")], **DEAL).seat(0)
    bot = "mine=cmd:" + shlex.join([sys.executable, "-c", source])
    assert "mine won." in kosyak("bot", bot, seat.link).stdout
