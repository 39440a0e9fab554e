"""The commands for tables and players, and links that outlive their games."""

import json
from uuid import uuid4

import pytest

from kosyak_client import Bot, Player
from tests.cli.running import API_KEY, at_a_keyboard, error_of, kosyak


@pytest.fixture
def games(cli_server):
    environment = {"KOSYAK_SERVER": cli_server.address, "KOSYAK_API_KEY": API_KEY}
    return lambda *args: kosyak("games", *args, env=environment)


def next_after_abort(host):
    host.abort()
    return host.next_game()


@pytest.mark.parametrize("deleted", ["first", "second"])
def test_play_finds_the_latest_game_past_a_deleted_one(client, deleted):
    first = client.create_game(["a", Bot("greedy")])
    second = next_after_abort(first)
    third = next_after_abort(second)
    (first if deleted == "first" else second).delete()
    assert third.view().commitment in kosyak("play", first.seat(0).link, input="").stdout


def test_the_other_commands_lead_on_but_destroy_nothing(client, games):
    first = client.create_game([Player(open=True), Bot("greedy")])
    second = next_after_abort(first)
    first.delete()
    assert "(GAME_NOT_FOUND)" in error_of(games("abort", first.link))
    assert games("delete", first.link).exit_code == 0
    for shown in (games("show", first.link), games("show", "--latest", first.game_id)):
        assert shown.stdout.split()[:2] == ["game", second.game_id] and "live" in shown.stdout
    assert second.game_id in kosyak("play", first.invitation(0).link, input="").stdout
    link = second.replace_token(0).link.replace(second.game_id, first.game_id)
    assert second.game_id in kosyak("bot", "greedy", link).stdout
    assert second.view().commitment in kosyak("watch", first.spectator().link).stdout


def test_a_newcomer_is_told_to_wait_and_the_host_deals(client, games):
    table = client.create_game(["a", "b", "c"], next_game_policy="host_only")
    change = ["change-seat", table.game_id, "--seat"]
    assert games(*change, 1).exit_code == 2
    assert "(INVALID_REQUEST)" in error_of(games(*change, 1, "--bot", "nobody"))
    link = games(*change, 1, "--name", "Вера").stdout.strip()
    assert "next game: Вера" in games("show", table.game_id).stdout
    assert "has not been dealt" in error_of(kosyak("bot", "greedy", link))
    with at_a_keyboard("play", link) as terminal:
        told = terminal.expect("You take seat 1 from the next game.")
        assert "The host gave seat 1 to someone else from the next game." in told
        assert "bot greedy" in games(*change, 2, "--bot", "greedy").stdout
        terminal.expect("Play again?")
        terminal.type("y\n")
        terminal.expect("Waiting for the table's host")
        table.next_game()
        terminal.expect("Kosyak: a, You, greedy.")


def test_watch_says_why_nobody_won(client):
    table = client.create_game(["a", Player(open=True)])
    table.seat(0).resign()
    told = kosyak("watch", table.link).stdout
    assert (
        "a resigned.\n      Seat 1 took no part.\n" in told and "an opponent took no part" in told
    )


def test_waiting_one_table_and_forget(client, games):
    me = str(uuid4())
    mine, theirs = (
        client.create_game(["Аня", "b"], dealer=dealer, player_ids=[me, ""]) for dealer in (1, 0)
    )
    [found] = json.loads(games("waiting", "--player", me, "--json").stdout)
    assert (found["game_id"], found["turn"], found["seat_to_move"]) == (mine.game_id, 1, 0)
    assert games("forget", me).stdout == f"Forgot {me}.\n"
    assert games("waiting", "--player", me).stderr == "No games found.\n"
    [found] = json.loads(games("list", "--table", theirs.view().table_id, "--json").stdout)
    assert (found["game_id"], found["players"][0]["name"]) == (theirs.game_id, "")
