"""Reads tables and games back, by playing their events through the rules.

A replay is the costly part of a read. So it comes after the token's check, goes a page of events
at a time, and waits its turn.
"""

import asyncio
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import Context
from dataclasses import replace
from typing import NamedTuple

from kosyak.internal.errors import KosyakError, TryAgain
from kosyak_service._base.clock import HELD_UP, Clock
from kosyak_service._observe.faults import as_refusal
from kosyak_service._queues.batcher import Batcher
from kosyak_service._queues.fair import FairQueue
from kosyak_service._store.database import Row, with_rows
from kosyak_service._store.store import Store
from kosyak_service._table import present
from kosyak_service._table.game_log import Diverged, GameLog
from kosyak_service._table.ids import no_such_game
from kosyak_service._table.keys import Keys
from kosyak_service._table.setup import Setup
from kosyak_service._table.table import Table

Guard = Callable[[Table], object]
"""Checks the caller's token before a replay, so it may get a table whose `log` is None.

The server's own loads have none.
"""

_EVENTS_A_PAGE = 96
_EVENTS_OF_A_LONG_GAME = 1000
_REPLAYS_AT_ONCE = 2
# A crowd, as after a restart, is trouble even if each load is quick: more calls are yet to be read.
_CROWD_OF_REPLAYS = 100
_EARLIER_GAMES_KEPT = 64


class _Known(NamedTuple):
    """How much of a table this server has already."""

    table_id: str
    stamp: int = -1
    game_id: str = ""
    sequence: int = 0


class _Stored(NamedTuple):
    """Where a game's events are."""

    last: int
    """The sequence of the last one in kosyak_events."""
    tail: bytes = b""
    """Those that come after it."""
    page: bytes | None = None
    """The first that are needed, if they have been read already."""


class Loader:
    def __init__(self, store: Store, clock: Clock) -> None:
        self._store, self._clock = store, clock
        self._heads = Batcher(self._read_heads, TryAgain)
        self._short = FairQueue(
            "games to load", at_once=_REPLAYS_AT_ONCE, most_a_caller=256, most=20_000
        )
        self._long = FairQueue("long games to load", at_once=1, most_a_caller=64, most=1000)
        self._replays: dict[Hashable, asyncio.Task[GameLog]] = {}
        self._earlier: OrderedDict[Hashable, GameLog] = OrderedDict()
        self.has_held_up_calls = False
        """The heartbeat reports and clears it."""

    async def versions(self, table_ids: Sequence[str]) -> dict[str, tuple[int, int]]:
        """Each table's version and stamp. Only replicas ask, so the SQL is PostgreSQL's."""
        sql = (
            "SELECT id, version, stamp FROM kosyak_tables WHERE id = ANY(string_to_array($1, ' '))"
        )
        rows = await self._store.read(sql, " ".join(table_ids))
        return {table_id: (version, stamp) for table_id, version, stamp in rows}

    async def table(self, table_id: str, older: Table | None, guard: Guard | None) -> Table | None:
        """The table as it is stored. If `older` is a past version of it, only the rest is read."""
        # A try diverges if `older` has events that a failover lost, or if the game is being erased.
        with _damage_as_refusal(table_id=table_id):
            for base in (older, None):
                with suppress(Diverged):
                    return await self._table(table_id, base, guard)
            return await self._table(table_id, None, guard)

    async def earlier_game(self, game_id: str, guard: Callable[[], object] | None) -> GameLog:
        setup, facts, last, ended_at = row = await self.require_game(game_id)
        if guard:
            guard()
        # The facts have the time of its end, which tells it from a game that a failover lost.
        key: Hashable = game_id, setup, facts
        if is_long := (last or 0) > _EVENTS_OF_A_LONG_GAME:
            # A key that nobody shares: replies about it are costly, and a replay each paces them.
            key = object()
        if log := self._earlier.get(key):
            return log
        with _damage_as_refusal(game_id=game_id):
            with suppress(Diverged):
                stored = _Stored(last or 0)
                log = await self._replay_once(key, game_id, setup, None, stored, keep=not is_long)
            if log and log.game.result:
                return log
            if ended_at is None or await self.require_game(game_id) != row:
                raise TryAgain("the store lost this game's end, as in a failover: try again")
            raise ValueError(f"the end of {game_id} is not in the store")

    async def require_game(self, game_id: str) -> Row:
        """Its setup, facts, last event's sequence and end. Raises if there is no such game."""
        sql = """SELECT setup, facts, (SELECT max(sequence) FROM kosyak_events WHERE game_id = $1),
                    ended_at
                 FROM kosyak_games WHERE id = $1"""
        if rows := await self._store.read_together(sql, game_id, urgent=True):
            return rows[0]
        raise no_such_game(game_id)

    async def _table(self, table_id: str, older: Table | None, guard: Guard | None) -> Table | None:
        log, known = older.log if older else None, _Known(table_id)
        if older:
            known = _Known(table_id, older.stamp, older.game_id, len(log.events) if log else 0)
        if (head := await self._heads.ask(known)) is None:
            return None
        version, stamp, game_id, encoded, access, setup, last, page, tail = head
        if older and (version, stamp) == (older.version, older.stamp):
            return older
        keys = older.keys if older and older.keys.encoded == access else Keys.of(access)
        table = Table(table_id, version, stamp, keys, game_id, None, *present.decode(encoded))
        if setup is None:
            return table
        stored = _Stored(last or 0, tail or b"", bytes.fromhex(page or ""))
        if log and (log.setup.game_id, log.setup.encoded) != (game_id, setup):
            log = None
            if known.game_id == game_id:
                # The page begins where the log that was just dropped had ended.
                stored = stored._replace(page=None)
        if log and stored.last <= known.sequence + _EVENTS_A_PAGE:
            return replace(table, log=log.caught_up((stored.page or b"") + stored.tail))
        if guard:
            guard(table)
        began, is_crowded = self._clock.ticks(), len(self._replays) > _CROWD_OF_REPLAYS
        log = await self._replay_once((table_id, stamp), game_id, setup, log, stored)
        if guard and stored.last <= _EVENTS_OF_A_LONG_GAME:
            self.has_held_up_calls |= is_crowded or self._clock.ticks() - began > HELD_UP
        return replace(table, log=log)

    def _replay_once(
        self,
        version: Hashable,
        game_id: str,
        setup: bytes,
        log: GameLog | None,
        stored: _Stored,
        *,
        keep: bool = False,
    ) -> asyncio.Future[GameLog]:
        """Goes on from `log`, if there is one. Callers who want the same version share a replay."""

        def finished(task: asyncio.Task[GameLog]) -> None:
            del self._replays[version]
            # Its callers may all have left, so the exception is fetched here.
            if task.cancelled() or task.exception():
                return
            # Kept at once, or a caller who comes before the others wake would replay it again.
            if keep and task.result().game.result:
                self._earlier[version] = task.result()
                if len(self._earlier) > _EARLIER_GAMES_KEPT:
                    self._earlier.popitem(last=False)

        if version not in self._replays:
            log = log or GameLog.unplayed(Setup.of(game_id, setup))
            replay = asyncio.create_task(self._replay(log, *stored), context=Context())
            replay.add_done_callback(finished)
            self._replays[version] = replay
        return asyncio.shield(self._replays[version])

    async def _replay(self, log: GameLog, last: int, tail: bytes, page: bytes | None) -> GameLog:
        queue = self._long if last - len(log.events) > _EVENTS_OF_A_LONG_GAME else self._short
        sql = f"""SELECT {self._store.hex_of_events} FROM kosyak_events
                  WHERE game_id = $1 AND sequence >= $2 AND sequence <= $3"""
        async with queue.turn(log.setup.table_id):
            # So that the event loop comes round between any two pages.
            await asyncio.sleep(0)
            while True:
                had = len(log.events)
                up_to = min(last, had + _EVENTS_A_PAGE)
                if page is None:
                    game_id = log.setup.game_id
                    [(events,)] = await self._store.read(sql, game_id, had, up_to, urgent=True)
                    page = bytes.fromhex(events or "")
                if had < last and not page:
                    raise Diverged
                log, page = log.caught_up(page + tail if up_to == last else page), None
                if len(log.events) >= max(last, 1):
                    return log
                if len(log.events) == had:
                    raise Diverged

    async def _read_heads(self, wanted: Sequence[_Known]) -> list[Row | None]:
        # One statement, so that a table, its game and the events are of one moment. The page
        # begins with the last event that is known, which shows whether the store agrees with it.
        start = "CASE k.game_id WHEN t.game_id THEN k.sequence ELSE 0 END"
        sql, values = with_rows(
            f"""WITH known (place, id, stamp, game_id, sequence)
                    AS (VALUES {{rows int text bigint text int}})
                SELECT k.place, t.version, t.stamp, t.game_id, t.present,
                    (SELECT access FROM kosyak_access WHERE id = t.id),
                    (SELECT setup FROM kosyak_games WHERE id = t.game_id),
                    (SELECT max(sequence) FROM kosyak_events WHERE game_id = t.game_id),
                    (SELECT {self._store.hex_of_events} FROM kosyak_events
                     WHERE t.stamp <> k.stamp AND game_id = t.game_id
                        AND sequence BETWEEN {start} AND {start} + {_EVENTS_A_PAGE}),
                    t.tail
                FROM known k CROSS JOIN kosyak_tables t WHERE t.id = k.id""",
            [(place, *known) for place, known in enumerate(wanted)],
        )
        found: list[Row | None] = [None] * len(wanted)
        for place, *head in await self._store.read(sql, *values, urgent=True):
            found[place] = head
        return found


@contextmanager
def _damage_as_refusal(**context: str) -> Iterator[None]:
    """Damaged data can raise any exception. Callers get all of those as `InternalError`."""
    try:
        yield
    except KosyakError:
        raise
    except Exception as error:
        raise as_refusal(error, **context) from None
