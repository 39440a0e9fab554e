"""Which seats are connected: here, as this server sees, and elsewhere, as the table records."""

from functools import partial

from kosyak_service._base.clock import SECOND, Clock, Timer
from kosyak_service._base.signal import Signal
from kosyak_service._store.heartbeat import Heartbeat
from kosyak_service._table.present import Connections
from kosyak_service._table.table import Table

# So that a seat which polls, or opens its stream again, stays connected and costs no write.
_LINGER = 7 * SECOND


class Presence:
    def __init__(self, heartbeat: Heartbeat, clock: Clock, *, is_shared: bool) -> None:
        self._heartbeat, self._clock, self._is_shared = heartbeat, clock, is_shared
        self._holds: dict[str, dict[int, int]] = {}
        self._lingering: dict[tuple[str, int], Timer] = {}
        self.changed = Signal[[str]]()
        """Sends the table at which a seat has come to this server, or left it."""

    def hold(self, table_id: str, seat: int) -> None:
        holds = self._holds.setdefault(table_id, {})
        holds[seat] = holds.get(seat, 0) + 1
        if holds[seat] == 1:
            self.changed.send(table_id)

    def release(self, table_id: str, seat: int) -> None:
        """The seat stays connected for a few seconds after its last release."""
        if earlier := self._lingering.get((table_id, seat)):
            earlier.cancel()
            self._holds[table_id][seat] -= 1
        leave = partial(self._leave, table_id, seat)
        self._lingering[table_id, seat] = self._clock.call_at(self._clock.now() + _LINGER, leave)

    def connected(self, table: Table) -> int:
        """The connected seats, with one bit for each."""
        bits = 0
        for seat in self._holds.get(table.id, ()):
            bits |= 1 << seat
        for seat, server in table.connections:
            bits |= self._is_another(server) << seat
        return bits

    def to_record(self, table: Table) -> Connections:
        """The connections to store with the table's next version. Only replicas store any."""
        if not self._is_shared:
            return table.connections
        others = [pair for pair in table.connections if self._is_another(pair[1])]
        return frozenset([*others, *self._own(table.id)])

    def is_recorded(self, table: Table) -> bool:
        own = {pair for pair in table.connections if pair[1] == self._heartbeat.server}
        return not self._is_shared or own == self._own(table.id)

    def _own(self, table_id: str) -> set[tuple[int, int]]:
        return {(seat, self._heartbeat.server) for seat in self._holds.get(table_id, ())}

    def _is_another(self, server: int) -> bool:
        return server != self._heartbeat.server and server in self._heartbeat.servers

    def _leave(self, table_id: str, seat: int) -> None:
        del self._lingering[table_id, seat]
        holds = self._holds[table_id]
        holds[seat] -= 1
        if not holds[seat]:
            del holds[seat]
            if not holds:
                del self._holds[table_id]
            self.changed.send(table_id)
