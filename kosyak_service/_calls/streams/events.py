"""Following one game, or a table from game to game: a cursor into the log."""

import re
from collections.abc import AsyncGenerator, Callable
from zlib import crc32

from kosyak.internal.errors import BadCursor, GameNotFound, KosyakError
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._base.value import value
from kosyak_service._calls.access import Access
from kosyak_service._calls.limits import StreamLimits
from kosyak_service._calls.presence import Presence
from kosyak_service._calls.streams.waker import Waker, Wakers
from kosyak_service._calls.tables import Tables
from kosyak_service._store.cache import TableCache
from kosyak_service._store.heartbeat import Heartbeat
from kosyak_service._table import referee
from kosyak_service._table.encoding import replies
from kosyak_service._table.game_log import GameLog
from kosyak_service._table.ids import game_id_of, no_such_game, split_game_id
from kosyak_service._table.keys import HOST, Credential, Keys, Role
from kosyak_service._table.table import Seen, Table

# A cursor is a game, a sequence, and a checksum that tells the event from a lost one. Users
# store cursors, so this form must stay readable for good.
_CURSOR = re.compile(r"([0-9a-f]{24}-[1-9][0-9]{0,8})\.([1-9][0-9]{0,8})\.([0-9a-f]{8})")


@value
class EventStreams:
    tables: Tables
    cache: TableCache
    access: Access
    presence: Presence
    heartbeat: Heartbeat
    limits: StreamLimits
    wakers: Wakers

    async def stream_events(
        self, request: pb.StreamEventsRequest, caller: Credential
    ) -> AsyncGenerator[bytes, None]:
        with Waker(self.wakers) as waker:
            cursor = Cursor(self, request, caller, waker.wake)
            try:
                while not cursor.is_at_end:
                    if not cursor.is_open:
                        await cursor.open()
                    beat = await waker.wait()
                    if update := cursor.advance():
                        waker.postpone()
                        yield update
                    elif beat:
                        yield replies.HEARTBEAT
            finally:
                cursor.close()


class Cursor:
    """One stream's place in a table's events. It must be opened again for each game.

    It calls `wake` whenever `advance` may have something to give.
    """

    __slots__ = (
        "_after_cursor",
        "_checked_keys",
        "_checksum",
        "_latest",
        "_log",
        "_role",
        "_seat_held",
        "_sequence",
        "_shown",
        "_streams",
        "_wake",
        "_watch_only",
        "caller",
        "follows_table",
        "game_id",
        "is_at_end",
        "is_open",
        "table_id",
        "was_admitted",
    )

    def __init__(
        self,
        streams: EventStreams,
        request: pb.StreamEventsRequest | pb.Attach,
        caller: Credential,
        wake: Callable[[], None],
    ) -> None:
        self._streams, self.caller, self._wake = streams, caller, wake
        self.follows_table, self._watch_only = request.follow_table, request.watch_only
        self._after_cursor = request.after_cursor[:100]
        self.table_id = request.game_id.rpartition("-")[0]
        self.game_id, self._sequence = request.game_id, request.after_sequence
        self._checksum: int | None = None
        self._log: GameLog | None = None
        self._shown: int | None = None
        """The deadline, or a hash of the view, as last sent. Either can change with no event."""
        self._latest: Table | KosyakError | None = None
        self._checked_keys: Keys | None = None
        self._role = HOST
        self._seat_held: int | None = None
        self.was_admitted = self.is_open = self.is_at_end = False
        # Watching begins before the game is first read, so that no change can be missed.
        streams.cache.watch(self.table_id, self._hear)

    async def open(self) -> None:
        if self._after_cursor:
            self._resume()
        while not (seen := await self._look_unless_deleted()):
            self._turn_to_next_game()
        # A version that the cache sent while we were reading is at least as new as `seen`.
        self._log = self._log or seen.log
        self._hear(self._latest or seen.table)
        self.is_open = True
        self._wake()

    def close(self) -> None:
        self._streams.cache.unwatch(self.table_id, self._hear)
        self._hold(None)
        if self.was_admitted:
            self._streams.limits.give_back((self.table_id, self.caller.digest))

    def advance(self) -> bytes | None:
        """An encoded StreamEventsResponse with all that is new, if anything is."""
        table, log, streams = self._latest, self._log, self._streams
        assert table is not None and log is not None
        if isinstance(table, KosyakError):
            raise table
        streams.access.require_current(self.caller)
        if table.keys is not self._checked_keys:
            self._role, self._checked_keys = table.role_of(self.caller, log), table.keys
            self._hold(self._role.own_seat())
        if log is not table.log and not (log.game.result and table.has_had(self.game_id)):
            # The game has ended and made way for another before this server heard of its end.
            self._log, self.is_open = None, False
            self._wake()
            return None
        self._check_place(log)
        update = self._update(Seen(table, log, self._role))
        if log.game.result and not self.follows_table:
            self.is_at_end = True
        elif log is not table.log:
            # Its game is over, and another has been dealt, or this one deleted.
            if not update:
                if table.game_id == self.game_id:
                    raise no_such_game(self.game_id)
                self._turn_to_next_game()
            self._wake()
        return update

    def _update(self, seen: Seen) -> bytes | None:
        events, view = seen.log.events, self._streams.tables.view
        unsent = events[self._sequence :]
        if self.follows_table:
            shown = hash(encoded := view(seen))
        else:
            deadline = seen.table.clock.deadline
            shown, encoded = deadline + self._streams.heartbeat.downtime if deadline else 0, b""
        if shown == self._shown and not unsent:
            return None
        self._sequence, self._checksum, self._shown = len(events), crc32(events[-1]), shown
        cursor = b"%s.%d.%08x" % (self.game_id.encode(), self._sequence, self._checksum)
        return replies.update(unsent, encoded or view(seen), cursor)

    def _turn_to(self, game_id: str, sequence: int = 0, checksum: int | None = None) -> None:
        self.game_id, self._sequence, self._checksum = game_id, sequence, checksum
        self._log, self._shown, self.is_open = None, None, False

    def _turn_to_next_game(self) -> None:
        self._turn_to(game_id_of(self.table_id, split_game_id(self.game_id)[1] + 1))

    def _resume(self) -> None:
        place, self._after_cursor = _CURSOR.fullmatch(self._after_cursor), ""
        own_table = split_game_id(self.game_id)[0]
        if not place or not (
            place[1].startswith(own_table) if self.follows_table else place[1] == self.game_id
        ):
            whose = "table" if self.follows_table else "game"
            raise BadCursor(
                f"after_cursor is not from a stream of this {whose}: send none to start"
            )
        self._turn_to(place[1], int(place[2]), int(place[3], 16))

    async def _look_unless_deleted(self) -> Seen | None:
        tables = self._streams.tables
        try:
            return await tables.rule(self.game_id, self.caller, self._look)
        except GameNotFound:
            if self._checksum is None and not self.follows_table:
                raise
            table = await tables.find(self.table_id, self.caller)
            if not table.has_had(self.game_id):
                if self._checksum is None and not self.was_admitted:
                    raise
                raise _lost_events() from None
            if table.game_id == self.game_id or not self.follows_table:
                raise
            return None

    def _look(self, table: Table, log: GameLog, role: Role, now: int) -> Table:
        if self._checksum is not None:
            self._check_place(log)
        table = referee.look(self._sequence, self._watch_only, table, log, role, now)
        # The limit comes last among the refusals, but must be met before a seat has shown up.
        if not self.was_admitted:
            token = self.table_id, self.caller.digest
            self._streams.limits.take(token, is_shared=role.name == "spectator")
            self.was_admitted = True
        self._hold(role.own_seat())
        return table

    def _check_place(self, log: GameLog) -> None:
        if self._sequence > len(log.events) or (
            self._checksum is not None and self._checksum != crc32(log.events[self._sequence - 1])
        ):
            raise _lost_events()

    def _hold(self, seat: int | None) -> None:
        if seat == self._seat_held or self._watch_only:
            return
        held, self._seat_held = self._seat_held, seat
        if held is not None:
            self._streams.presence.release(self.table_id, held)
        if seat is not None:
            self._streams.presence.hold(self.table_id, seat)

    def _hear(self, latest: Table | KosyakError | None) -> None:
        if isinstance(self._latest, KosyakError):
            return
        self._latest = latest or _lost_events()
        if isinstance(latest, Table) and latest.game_id == self.game_id:
            self._log = latest.log or self._log
        self._wake()


def _lost_events() -> BadCursor:
    return BadCursor("the store has lost events: start again from 0, with no cursor")
