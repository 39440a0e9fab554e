"""StreamResults: the feed of games that have ended."""

from collections.abc import AsyncGenerator

from kosyak.internal.errors import BadCursor, NotAllowed
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._calls import cursors
from kosyak_service._calls.access import Access
from kosyak_service._calls.streams.waker import Audience
from kosyak_service._store.change_feed import RESULTS
from kosyak_service._store.queries import Listed, Queries
from kosyak_service._table.keys import Credential

_SCOPE = "results"
_RESULTS_A_MESSAGE = 100


class ResultStreams:
    def __init__(self, queries: Queries, access: Access, audience: Audience) -> None:
        self._queries, self._access, self._audience = queries, access, audience

    async def stream_results(
        self, request: pb.StreamResultsRequest, caller: Credential
    ) -> AsyncGenerator[bytes, None]:
        if (sight := self._access.sight_of(caller)).player_id:
            raise NotAllowed("a player's token cannot read the results of all games")
        after = cursors.decode(request.after_cursor, _SCOPE) if request.after_cursor else None
        with self._audience.joined(caller, RESULTS) as waker:
            must_send = True
            while True:
                rows = await self._rows_after(after)
                self._access.require_current(caller)
                entries = [
                    pb.ResultEntry(
                        cursor=cursors.encode(_SCOPE, *_name_of(row)),
                        game=sight.of(self._queries.summary(row)),
                    )
                    for row in rows
                    if row.facts
                ]
                caught_up = len(rows) < _RESULTS_A_MESSAGE
                if entries or must_send:
                    reply = pb.StreamResultsResponse(entries=entries, caught_up=caught_up)
                    yield reply.SerializeToString()
                if rows:
                    after = _name_of(rows[-1])
                if not caught_up:
                    waker.wake()
                must_send = await waker.wait() or not caught_up

    async def _rows_after(self, after: list[int | str] | None) -> list[Listed]:
        """Each read begins with the last entry again, to see that the store still has it."""
        match after:
            case None:
                return await self._queries.results_from(0, _RESULTS_A_MESSAGE)
            case [int(position), *_]:
                rows = await self._queries.results_from(position, _RESULTS_A_MESSAGE + 1)
                if rows and _name_of(rows[0]) == after:
                    return rows[1:]
                if rows and not rows[0].facts and rows[0].position > position:
                    raise BadCursor(
                        "entries after this cursor were dropped (--feed-retention): "
                        "send none to start with the oldest that is kept"
                    )
        raise BadCursor(
            "after_cursor is not from this store's feed, or the store has lost that entry: "
            "send none to start again"
        )


def _name_of(row: Listed) -> list[int | str]:
    """After a failover the same game may end at the same position, but with another stamp."""
    return [row.position, row.game_id, *([] if row.stamp is None else [row.stamp])]
