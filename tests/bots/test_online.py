"""`kosyak bot` does the same in a seat, whether it has the seat's link or a player's token."""

import re
import shlex
import signal
from contextlib import contextmanager
from pathlib import Path

import pytest

from kosyak.bots import greedy
from kosyak_client import Bot, Client
from kosyak_service.testing import running_server
from tests.bots.hand_ins import write
from tests.cli.running import API_KEY, at_a_keyboard, error_of, kosyak

either_way = pytest.mark.parametrize("way", ["link", "token"])


@pytest.fixture(scope="module")
def address():
    with running_server("--api-key", API_KEY) as server:
        yield server.address


@pytest.fixture
def client(address):
    with Client(address, api_key=API_KEY) as client:
        yield client


@pytest.fixture
def player(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return request.node.name


@pytest.fixture
def online(address, client, player):
    @contextmanager
    def start(way, bot, table, *flags):
        token = client.issue_token(player).token
        how = (
            [table.seat(0).link]
            if way == "link"
            else ["--server", address, "--token", f"{token}\r"]
        )
        with at_a_keyboard("bot", bot, *how, *flags) as running:
            yield running

    return start


def test_it_comes_to_a_game_in_which_the_other_seat_leads(client, player, online):
    with online("token", "greedy", None) as robot:
        robot.expect("is online")
        table = client.create_game(
            ["robot", "Аня"], player_ids=[player, "anya"], dealer=0, turn_timeout=600
        )
        anya = table.seat(1)
        view = next(update.view for update in anya.updates() if update.view.turn_deadline)
        assert (view.turn, view.seat_to_move) == (1, 1)
        anya.resign()
        assert table.view().result.winners == (0,)
        robot.expect(f"greedy won. Game {table.game_id}")


@either_way
@pytest.mark.parametrize("is_over_at_its_start", [False, True])
def test_it_agrees_to_each_rematch(way, is_over_at_its_start, client, player, online):
    options = {"player_ids": [player, "anya"], "next_game_policy": "all_seats"}
    table = client.create_game(["robot", "Аня"], **options)
    anya = table.seat(1)
    if is_over_at_its_start:
        anya.resign()
    with online(way, "greedy", table, "--stay") as robot:
        for _ in range(2):
            anya.run(greedy)
            anya = anya.next_game()
            robot.expect(f"plays seat 0 of game {anya.game_id}")
        robot.process.send_signal(signal.SIGINT)
        assert robot.ending() == (0, "")


@either_way
@pytest.mark.parametrize(
    ("failure", "reason"),
    [
        ("raise ValueError(random.random(), *view.hand[:3])", r"raised ValueError: .*line 4\)"),
        ("while True: pass", r"did not answer in 1 s \(bot.py, line 4\)"),
    ],
    ids=["raises", "hangs"],
)
def test_after_a_crash_it_says_how_to_see_the_position(
    way, failure, reason, client, player, online
):
    source = f"""\
        import random
        def play(view):
            if view.turn > 9:
                {failure}
            return view.legal_moves[0]
        """
    seats = ["robot", Bot("greedy"), Bot("greedy")]
    table = client.create_game(seats, player_ids=[player, "", ""], seed="a")
    with online(way, write("my bot/bot.py", source), table, "--move-timeout", 1) as robot:
        said = robot.expect("kosyak ask") + robot.expect("\n")
        if way == "link":
            said += robot.ending()[1]
            assert robot.process.returncode == 1 and table.view().seat_to_move == 0
        else:
            assert 0 not in table.wait().winners and 0 in table.view().resigned
    again = kosyak(*shlex.split(re.search("kosyak (ask .*)", said)[1]))
    assert re.search(reason, said)[0] in again.stderr and "Turn 12: robot" in again.stdout
    assert len(list(Path("crashes").iterdir())) == 1


def test_what_cannot_work_is_refused_at_the_start(address, client, server):
    def refusal(token, address=address):
        return error_of(kosyak("bot", "greedy", "--server", address, "--token", token))

    seat, token = client.create_game(["a", "b"]).seat(0), client.issue_token("gone").token
    assert "a reader's token or the API key" in refusal(client.issue_token(reader=True).token)
    assert "a reader's token or the API key" in refusal(API_KEY)
    assert "the server has no key" in refusal(token, server.address)
    assert "the token of one table" in refusal(seat.token)
    assert "cut short" in refusal(token[:-3])
    client.revoke_tokens("gone")
    assert "expired or was revoked" in refusal(token)
    for arguments, complaint in (
        ([], "or a player's token in KOSYAK_TOKEN"),
        ([token], "a token, not a link"),
        (["--token", seat.link], "That token is a link"),
        ([seat.link, "--token", token], "give it alone"),
    ):
        assert complaint in kosyak("bot", "greedy", *arguments).stderr
