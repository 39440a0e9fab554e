"""Faults planted in a server that runs in this process."""

import asyncio

from kosyak.engine import Move
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._calls.limits import GameLimits
from kosyak_service._scheduler import bots
from kosyak_service._store import commit
from kosyak_service._store.database import Unavailable
from kosyak_service._store.postgres.database import Postgres
from kosyak_service._store.sqlite.database import Sqlite
from kosyak_service._table.game_log import GameLog
from tests.harness.api import Refused, moves_in, refused

HANDS = ("2C 7S", "8S 9S")


async def test_a_bug_is_internal_and_its_details_stay_in_the_log(own_server, monkeypatch, capsys):
    async with own_server() as api:
        game = await api.create(*HANDS)
        with monkeypatch.context() as patch, refused("INTERNAL") as caught:
            patch.setattr(GameLog, "moved", lambda *_: 1 / 0)
            await game.move(0, 1, "7S")
        assert "division" not in caught.value.message
        assert "ZeroDivisionError" in "".join(capsys.readouterr())
        assert (await game.move(0, 1, "2C")).turn == 2


async def test_a_commit_of_unknown_outcome_is_retried_safely(backend, own_server, monkeypatch):
    async with own_server() as api:
        game = await api.create(*HANDS)
        database = Postgres if backend[0] == "postgres" else Sqlite
        transact = database.commit

        async def commit_and_lose_the_reply(*arguments):
            await transact(*arguments)
            raise Unavailable("the line went dead")

        with monkeypatch.context() as patch, refused("TRY_AGAIN"):
            patch.setattr(database, "commit", commit_and_lose_the_reply)
            await game.move(0, 1, "7S")
        assert (await game.move(0, 1, "7S")).turn == 2
        assert moves_in(await game.events()) == ["7S"]


async def test_a_change_that_cannot_be_stored_fails_alone(own_server, monkeypatch):
    async with own_server() as api:
        games = [await api.create(*HANDS) for _ in range(12)]
        statements_for = commit.statements_for

        def poisoned(changes):
            changes = list(changes)
            twice = [change for change in changes if change.head.game_id == games[6].id]
            return statements_for(changes + twice)

        monkeypatch.setattr(commit, "statements_for", poisoned)
        moves = [game.move(0, 1, "7S") for game in games]
        outcomes = await asyncio.gather(*moves, return_exceptions=True)
        assert [(n, o.reason) for n, o in enumerate(outcomes) if isinstance(o, Refused)] == [
            (6, "INTERNAL")
        ]
        assert [(await game.view()).turn for game in games] == [2] * 6 + [1] + [2] * 5


async def test_a_bot_that_fails_ends_its_own_game_alone(own_server, monkeypatch, capsys):
    def crash(view):
        raise ValueError(f"I hold {view.hand}")

    async with own_server() as api:
        for broken in (crash, lambda view: Move("pass")):
            monkeypatch.setattr(bots, "BUILT_IN", {**bots.BUILT_IN, "random": broken})
            hurt = await api.create("QH", "8S", players=[{"bot": "random"}, {}])
            sound = await api.create(players=[{"bot": "greedy"}] * 2, rules={"turn_limit": 9})
            assert (await hurt.wait_for_end()).result.abort_cause == pb.ABORT_CAUSE_FAULT
            assert (await sound.wait_for_end()).result.winners
    log = "".join(capsys.readouterr())
    assert "bot failed" in log and "QH" not in log


async def test_a_game_that_is_being_committed_counts_once_towards_the_limit(
    backend, own_server, monkeypatch
):
    async with own_server("--max-live-games", "2") as api:
        database = Postgres if backend[0] == "postgres" else Sqlite
        transact, write, admit = database.commit, commit.write, GameLimits.admit
        writes, is_written, is_judged = [], asyncio.Event(), asyncio.Event()

        async def commit_and_linger(self, script):
            outcome = await transact(self, script)
            if script in writes:
                is_written.set()
                await is_judged.wait()
            return outcome

        monkeypatch.setattr(commit, "write", lambda *a: writes.append(write(*a)) or writes[-1])
        monkeypatch.setattr(database, "commit", commit_and_linger)
        first = asyncio.create_task(api.create())
        await is_written.wait()
        monkeypatch.setattr(GameLimits, "admit", lambda *a, **k: is_judged.set() or admit(*a, **k))
        await asyncio.gather(api.create(), first)
        with refused("LIMIT_REACHED"):
            await api.create()
