"""`running_server().advance`, as a portal's own tests would use it."""

import asyncio
from datetime import UTC, datetime, timedelta

import pytest

import kosyak_client as sdk
from kosyak_client import Bot, Client
from kosyak_service.testing import running_server
from tests.harness.probes import metric

DAY = 86_400
DEAL = {"hands": ["2C 2D 2H 2S 7C 7D", "10S 10D"], "dealer": 1}


def clocked(client, opponent="Борис"):
    table = client.create_game(["Аня", opponent], turn_timeout=DAY, **DEAL)
    table.start_clock()
    return table


@pytest.mark.parametrize("kind", ["memory", "postgres"])
def test_one_jump_holds_every_deadline_on_the_way(kind, new_store):
    flags = "--store", new_store(kind), "--retention", "30d", "--metrics", "127.0.0.1:0"
    with running_server(*flags) as server, Client(server.address) as client:
        table, idle = clocked(client, Bot("strong")), client.create_game(["Вера", "Гоша"])
        table.seat(0).view()
        deadline = table.view().turn_deadline
        server.advance(DAY - 600)
        assert (table.view().turn, table.view().turn_deadline) == (1, deadline)
        server.advance(600)
        assert table.view().turn == 3  # The bot has answered the clock's move too.
        server.advance(timedelta(days=2))
        assert table.view().departures == ("timed_out", None)

        server.advance(33 * DAY)
        with pytest.raises(sdk.GameNotFound):
            table.view()
        [listed] = client.list_games()
        assert (listed.game_id, listed.abort_cause) == (idle.game_id, "idle")
        assert (listed.end_time - listed.create_time).days == 7
        assert metric(server, "kosyak_paused_seconds_total") < 600


def test_no_deadline_is_late_among_many_that_lie_close_together():
    with running_server() as server, Client(server.address) as client:
        tables = [clocked(client, Bot("strong")) for _ in range(60)]
        server.advance(2 * DAY)
        assert {table.view().turn for table in tables} == {5}


def test_paced_bots_play_on_and_tokens_expire():
    with running_server("--api-key", "KEY") as server, Client(server.address, api_key="KEY") as api:
        bots = api.create_game([Bot("random"), Bot("random")], bot_pace=60, seed="long")
        token = api.issue_token(reader=True, ttl=600).token
        server.advance(600)
        assert bots.view().turn == 11
        with pytest.raises(sdk.BadToken, match="expired"):
            api.spectator(bots.game_id, token).view()


def test_skipped_time_stays_skipped_after_a_restart(new_store):
    with running_server("--store", new_store("sqlite")) as server, Client(server.address) as client:
        server.advance(10 * DAY)
        table = clocked(client)
        server.restart()
        assert (table.view().turn_deadline - datetime.now(UTC) + timedelta(hours=1)).days == 11
        server.advance(DAY + 60)  # A restart is trouble, which extends the turn.
        assert table.view().turn == 2
        for wrong in (-1, 1e12, float("nan")):
            with pytest.raises(ValueError, match="only ahead"):
                server.advance(wrong)
        server.kill()
        with pytest.raises(RuntimeError, match="not running"):
            server.advance(1)


async def test_it_does_not_wait_for_clients_that_play_on():
    playing = asyncio.Event()

    async def play_for_ever():
        while True:
            game = await client.create_game(["Аня", Bot("strong")], rules=sdk.Rules(turn_limit=20))
            await game.seat(0).run(lambda view: playing.set() or view.legal_moves[0])

    with running_server() as server:
        async with sdk.AsyncClient(server.address) as client:
            table = await client.create_game(["Вера", "Гоша"], turn_timeout=DAY)
            await table.start_clock()
            players = [asyncio.create_task(play_for_ever()) for _ in range(5)]
            await playing.wait()
            await asyncio.to_thread(server.advance, DAY)
            assert (await table.view()).turn == 2
            assert all(player.cancel() for player in players)
