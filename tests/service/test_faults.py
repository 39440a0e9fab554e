"""A fault in a store or a bot costs no more than it must."""

import asyncio

import pytest

from kosyak.v1 import kosyak_pb2 as pb
from tests.harness.api import Refused, eventually, refused
from tests.harness.faults import WAITING, locked, refusing_events, until_waiting
from tests.harness.servers import server_in_this_process
from tests.harness.stores import query

HANDS = ("2C 7S", "8S 9S")


@pytest.mark.parametrize(
    ("kind", "transport"), [("sqlite", "grpc"), ("postgres", "grpc"), ("sqlite", "connect")]
)
async def test_a_change_that_cannot_be_stored_fails_alone_and_only_the_log_says_why(
    kind, transport, new_store, capsys
):
    async with server_in_this_process(store := new_store(kind), transport) as api:
        games = [await api.create(*HANDS) for _ in range(12)]
        async with refusing_events(store, games[6].id, "planted"):
            moves = [asyncio.create_task(game.move(0, 1, "7S")) for game in games]
            await asyncio.wait(moves)
        with refused("INTERNAL") as caught:
            await moves[6]
        assert "planted" not in caught.value.message
        assert "planted" in "".join(capsys.readouterr())
        assert [n for n, move in enumerate(moves) if move.exception()] == [6]
        assert [(await game.view()).turn for game in games] == [2] * 6 + [1] + [2] * 5
        assert (await games[6].move(0, 1, "2C")).turn == 2


async def test_moves_behind_a_commit_that_hangs_fail_with_it_and_wait_no_longer(postgres):
    async def one_has_failed():
        await query(url, f"SELECT pg_cancel_backend(pid) {WAITING}")
        return (await asyncio.wait(moves, timeout=0.05))[0]

    async with server_in_this_process(url := postgres.new_database()) as api:
        first, *others = [await api.create(*HANDS) for _ in range(8)]
        async with locked(url, "kosyak_tables"):
            moves = [asyncio.create_task(first.move(0, 1, "7S"))]
            await until_waiting(url)
            moves += [asyncio.create_task(game.move(0, 1, "7S")) for game in others]
            # Moves are taken in order, so by this refusal the others have arrived.
            with refused("INVALID_REQUEST"):
                await asyncio.create_task(api.call(pb.PlayRequest()))
            await eventually(one_has_failed)
        for move in moves:
            with refused("TRY_AGAIN"):
                await move


async def test_a_game_that_is_being_committed_counts_once_towards_the_limit(postgres):
    url = postgres.new_database()
    async with server_in_this_process(url, "grpc", None, "--max-live-games", "2") as api:
        async with locked(url, "kosyak_games"):
            first = asyncio.create_task(api.create())
            await until_waiting(url)
            others = [asyncio.create_task(api.create()) for _ in range(2)]
            await asyncio.wait(others, return_when=asyncio.FIRST_COMPLETED)
        outcomes = await asyncio.gather(first, *others, return_exceptions=True)
    assert [each.reason for each in outcomes if isinstance(each, Refused)] == ["LIMIT_REACHED"]


@pytest.mark.slow
async def test_a_bots_illegal_move_ends_its_own_game_alone(tmp_path, capsys):
    (file := tmp_path / "bot.py").write_text("def play(view): return 'pass'")
    async with server_in_this_process("memory", "grpc", None, f"--bot=bad={file}:play") as api:
        hurt = await api.create("QH", "8S", players=[{"bot": "bad"}, {}])
        sound = await api.create(players=[{"bot": "greedy"}] * 2, rules={"turn_limit": 9})
        assert (await hurt.wait_for_end()).result.abort_cause == pb.ABORT_CAUSE_FAULT
        assert (await sound.wait_for_end()).result.winners
    log = "".join(capsys.readouterr())
    assert "bot failed" in log and "QH" not in log
