"""StreamResults: the feed of games that have ended."""

from collections.abc import AsyncGenerator

from kosyak.internal.errors import BadCursor
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._calls.access import Access
from kosyak_service._calls.listing import mark, summary_of, unmark
from kosyak_service._limits import StreamLimits
from kosyak_service._store.store import Store
from kosyak_service._streams.pulse import Pulse, Pulses
from kosyak_service._table.keys import Credential

_RESULTS_A_MESSAGE = 100


class ResultStreams:
    def __init__(self, store: Store, access: Access, limits: StreamLimits, pulses: Pulses) -> None:
        self._store, self._access, self._limits, self._pulses = store, access, limits, pulses
        self._feeds: set[Pulse] = set()
        store.result_added.listen(self._wake_feeds)

    async def stream_results(
        self, request: pb.StreamResultsRequest, caller: Credential
    ) -> AsyncGenerator[bytes, None]:
        self._access.require_may_see_all(caller)
        position = await self._position_of(request.after_cursor) if request.after_cursor else 0
        self._limits.take(None)
        with Pulse(self._pulses) as pulse:
            self._feeds.add(pulse)
            try:
                must_send = True
                while True:
                    rows = await self._store.results_after(position, _RESULTS_A_MESSAGE)
                    if rows or must_send:
                        entries = [
                            pb.ResultEntry(cursor=mark(row, "results"), game=summary_of(row))
                            for row in rows
                        ]
                        yield pb.StreamResultsResponse(entries=entries).SerializeToString()
                    if rows:
                        position = rows[-1].position
                    if len(rows) == _RESULTS_A_MESSAGE:
                        pulse.wake()
                    must_send = await pulse.wait()
            finally:
                self._feeds.remove(pulse)
                self._limits.give_back(None)

    async def _position_of(self, cursor: str) -> int:
        # The game's id is checked too: another store, or a restored one, has the same positions.
        if marked := unmark(cursor, "results"):
            rows = await self._store.results_after(marked[0] - 1, 1)
            if rows and (rows[0].position, rows[0].game_id) == marked:
                return marked[0]
        raise BadCursor("after_cursor is not from this store's feed: send none to start again")

    def _wake_feeds(self) -> None:
        for pulse in self._feeds:
            pulse.wake()
