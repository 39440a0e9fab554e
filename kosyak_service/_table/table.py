"""A table at one moment."""

from collections.abc import Callable
from random import Random

from kosyak.internal.errors import NotAllowed
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._base.value import value
from kosyak_service._table.game_log import GameLog
from kosyak_service._table.ids import game_id_of, split_game_id
from kosyak_service._table.keys import HOST, Credential, Keys, Role
from kosyak_service._table.present import Connections
from kosyak_service._table.setup import Setup
from kosyak_service._table.turn_clock import TurnClock

_stamps = Random()
_NO_CLOCK = TurnClock()


def new_stamp() -> int:
    return _stamps.getrandbits(63)


@value
class Table:
    """One version of a table. Only its latest game can be live, so it holds no other."""

    id: str
    version: int
    stamp: int
    """A random name for this version, since version numbers come round again after a failover."""
    keys: Keys
    game_id: str
    log: GameLog | None
    """None if the latest game was deleted."""
    clock: TurnClock = _NO_CLOCK
    connections: Connections = frozenset()

    @classmethod
    def new(cls, keys: Keys, log: GameLog) -> "Table":
        return cls(log.setup.table_id, 1, new_stamp(), keys, log.setup.game_id, log)

    @property
    def is_live(self) -> bool:
        return self.log is not None and self.log.game.result is None

    def has_had(self, game_id: str) -> bool:
        """Whether that game of this table has been dealt, even if it was deleted afterwards."""
        return split_game_id(game_id) <= split_game_id(self.game_id)

    def role_of(self, caller: Credential, log: GameLog) -> Role:
        """`log` is the game that the caller asks about."""
        if caller.player_id is None:
            role = self.keys.role_of(caller)
            # With all of a holder's own games deleted, ForgetPlayer could not revoke this token.
            if self.log is None and log.setup.number < role.first_game:
                raise NotAllowed("this series has ended, and this player sat down after this game")
            return role
        setup = (self.log or log).setup
        seats = seats_held_by(caller.player_id, self.keys, setup, is_latest=bool(self.log))
        if len(seats) != 1 or not caller.player_id:
            held = "several seats" if seats else "no seat"
            problem = f"holds {held} at this table" if caller.player_id else "is empty"
            raise NotAllowed(f"the player id in this token {problem}")
        return self.keys.role_for_key(seats[0])

    def with_log(self, log: GameLog) -> "Table":
        """The next version, or this one if `log` is the same or is an earlier game's."""
        if log is self.log or (log.setup.game_id != self.game_id and log.game.result):
            return self
        return self._next(self.keys, log.setup.game_id, log, self.clock)

    def with_keys(self, keys: Keys, log: GameLog | None) -> "Table":
        return self._next(keys, self.game_id, log, self.clock)

    def with_clock(self, clock: TurnClock) -> "Table":
        return self._next(self.keys, self.game_id, self.log, clock)

    def with_present(self, older: "Table | None", connections: Connections, uptime: int) -> "Table":
        """Adds what rulings leave out: the clock after their events, and who is connected."""
        before = older.log if older and older.game_id == self.game_id else None
        clock = self.clock.after(before, self.log, uptime) if self.log else self.clock
        return Table(
            self.id, self.version, self.stamp, self.keys, self.game_id, self.log, clock, connections
        )

    def waits_for_the_turn_of(self, older: "Table | None") -> bool:
        """Whether its live game waits on the same turn and holder, and no clock has started."""
        if not (older and older.log and self.log and older.game_id == self.game_id):
            return False
        seat = self.log.game.seat_to_move
        if seat is None or older.log.game.turn != self.log.game.turn:
            return False
        if self.log.is_clock_running() and not older.log.is_clock_running():
            return False
        return older.keys is self.keys or older.keys.of_seat(seat) == self.keys.of_seat(seat)

    def _next(self, keys: Keys, game_id: str, log: GameLog | None, clock: TurnClock) -> "Table":
        stamp = new_stamp()
        return Table(self.id, self.version + 1, stamp, keys, game_id, log, clock, self.connections)


def seats_held_by(player_id: str, keys: Keys, setup: Setup, *, is_latest: bool) -> list[int]:
    """An earlier game tells who holds a seat only if the seat has not changed hands since."""
    return [
        seat
        for seat, holder in enumerate(setup.holders())
        if holder.player_id == player_id
        and (is_latest or keys.of_seat(seat).first_game <= setup.number)
    ]


@value
class Seen:
    """One of a table's games, and who is looking at it."""

    table: Table
    log: GameLog
    role: Role

    def host_data(self) -> pb.HostData | None:
        return self.log.setup.stored().host_data if self.role == HOST else None

    def view(self, connected: int, uptime: Callable[[], int], downtime: int) -> bytes:
        """An encoded `Game`. `connected` has a bit for each seat."""
        table, log, setup, more = self.table, self.log, self.log.setup, None
        seat = self.role.seat_in(setup.number)
        banks: tuple[int, ...] = ()
        is_newcomer = seat is None and self.role.name == "seat"
        if setup.turn_timeout or is_newcomer or table.game_id != setup.game_id:
            more = pb.Game(next_viewer_seat=self.role.seat if is_newcomer else None)
            if seat is not None and log.hides_hand_of(seat):
                more.viewer_seat, seat = seat, None
            if table.game_id != setup.game_id:
                more.next_game_id = game_id_of(setup.table_id, setup.number + 1)
            elif log.game.result is None:
                clock, more.clock_stopped = table.clock, log.attendance.is_stopped
                clock.show_deadline(more, downtime)
                if clock.time_left is not None and not clock.is_for_showing_up:
                    more.turn_time_left.FromMicroseconds(clock.time_left)
                banks = clock.banks_at(log.game.seat_to_move, uptime())
        view = setup.views.encode(log, connected, banks, seat)
        return view + more.SerializeToString() if more else view
