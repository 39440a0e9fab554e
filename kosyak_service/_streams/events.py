"""Following one game: a cursor into its log."""

from collections.abc import AsyncGenerator, Callable
from contextlib import suppress
from typing import NamedTuple

from kosyak.internal.errors import BadCursor, KosyakError
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._encoding import replies
from kosyak_service._limits import StreamLimits
from kosyak_service._store.cache import TableCache
from kosyak_service._store.tables import Tables
from kosyak_service._streams.pulse import Pulse, Pulses
from kosyak_service._table import referee
from kosyak_service._table.game_log import Diverged, GameLog
from kosyak_service._table.keys import HOST, Credential, Keys, Role
from kosyak_service._table.table import Seen, Table


class EventStreams(NamedTuple):
    tables: Tables
    cache: TableCache
    limits: StreamLimits
    pulses: Pulses

    async def stream_events(
        self, request: pb.StreamEventsRequest, caller: Credential
    ) -> AsyncGenerator[bytes, None]:
        with Pulse(self.pulses) as pulse:
            cursor = Cursor(self, request.game_id, caller, request.after_sequence, pulse.wake)
            try:
                await cursor.open()
                while not cursor.is_at_end:
                    beat = await pulse.wait()
                    if update := await cursor.advance():
                        pulse.postpone()
                        yield update
                    elif beat:
                        yield replies.HEARTBEAT
            finally:
                cursor.close()


class Cursor:
    """Calls `wake` whenever `advance` may have something to give."""

    __slots__ = (
        "_checked_keys",
        "_last_sent",
        "_log",
        "_news",
        "_role",
        "_sequence",
        "_streams",
        "_table_id",
        "_wake",
        "caller",
        "game_id",
        "is_at_end",
        "was_admitted",
    )

    def __init__(
        self,
        streams: EventStreams,
        game_id: str,
        caller: Credential,
        after_sequence: int,
        wake: Callable[[], None],
    ) -> None:
        self._streams, self.game_id, self.caller, self._wake = streams, game_id, caller, wake
        self._sequence = after_sequence
        self._table_id = game_id.rpartition("-")[0]
        self._news: Table | KosyakError | None = None
        self._log: GameLog | None = None
        self._last_sent: bytes | None = None
        self._checked_keys: Keys | None = None
        self._role = HOST
        self.was_admitted = self.is_at_end = False
        # Before the first look, so that no change can fall between the two.
        streams.cache.watch(self._table_id, self._hear)

    async def open(self) -> None:
        def look(table: Table, log: GameLog, role: Role, now: int) -> Table:
            table = referee.look(self._sequence, table, log, role, now)
            # After the other checks, and before the seat is stored as shown up.
            if not self.was_admitted:
                self._streams.limits.take((self._table_id, self.caller.digest))
                self.was_admitted = True
            return table

        seen = await self._streams.tables.rule(self.game_id, self.caller, look)
        # What was heard meanwhile is no older.
        self._news, self._log = self._news or seen.table, self._log or seen.log
        self._wake()

    def close(self) -> None:
        self._streams.cache.unwatch(self._table_id, self._hear)
        if self.was_admitted:
            self._streams.limits.give_back((self._table_id, self.caller.digest))

    async def advance(self) -> bytes | None:
        """An encoded StreamEventsResponse with all that is new, if anything is."""
        table, log = self._news, self._log
        assert table is not None and log is not None
        if isinstance(table, KosyakError):
            raise table
        if table.keys is not self._checked_keys:
            self._role, self._checked_keys = table.role_of(self.caller, log), table.keys
        if log is not table.log and log.game.result is None:
            log = await self._ending_of(table, log)
        if self._sequence > len(log.events) or (
            self._last_sent and not log.has_event(self._sequence, self._last_sent)
        ):
            raise _lost_events()
        events = log.events[self._sequence :]
        if self._last_sent and not events:
            return None
        self._sequence, self._last_sent = len(log.events), log.events[-1]
        self.is_at_end = log.game.result is not None
        return replies.update(events, self._streams.tables.view(Seen(table, log, self._role)))

    async def _ending_of(self, table: Table, log: GameLog) -> GameLog:
        if table.has_had(self.game_id):
            with suppress(Diverged):
                return await self._streams.cache.loader.ending_of(log)
        raise _lost_events()

    def _hear(self, news: Table | KosyakError | None) -> None:
        if isinstance(self._news, KosyakError):
            return
        self._news = news or _lost_events()
        if isinstance(news, Table) and news.game_id == self.game_id:
            self._log = news.log or self._log
        self._wake()


def _lost_events() -> BadCursor:
    return BadCursor("the store has lost events: start again from 0")
