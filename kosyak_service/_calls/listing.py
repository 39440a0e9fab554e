"""ListGames."""

from kosyak.internal.errors import GameNotFound, InvalidRequest
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._calls import cursors, requests
from kosyak_service._calls.access import Access, own_filter
from kosyak_service._queues.fair import FairQueue
from kosyak_service._store.queries import Queries
from kosyak_service._table.ids import split_table_id
from kosyak_service._table.keys import Credential
from kosyak_service._table.setup import tags_of

_IS_LIVE: dict[int, bool | None] = {
    pb.GAME_STATE_UNSPECIFIED: None,
    pb.GAME_STATE_LIVE: True,
    pb.GAME_STATE_FINISHED: False,
}


class ListingCalls:
    def __init__(self, queries: Queries, access: Access) -> None:
        self._queries, self._access = queries, access
        self._listings = FairQueue("listings", at_once=2, most_a_caller=256, most=2000)

    async def list_games(self, request: pb.ListGamesRequest, caller: Credential) -> bytes:
        requests.check_labels("labels", request.labels)
        requests.check_player_id("player_id", request.player_id)
        size, table_id = requests.page_size_of(request.page_size), _table_in(request.table_id)
        if request.state not in _IS_LIVE:
            raise InvalidRequest(f"state must be a GameState, not {request.state}")
        sight = self._access.sight_of(caller)
        tags = tags_of(request.labels, [own_filter(sight, request)])
        scope = cursors.scope_of(*tags, bytes([request.state]), table_id.encode())
        before = _position_of(request.page_token, scope)

        # Each kind of listing takes its turn, so that a slow one holds up only itself.
        async with self._listings.turn(sight.player_id or scope):
            live = _IS_LIVE[request.state]
            rows = await self._queries.games(tags, live, table_id, before, size + 1)
            shown = list(cursors.page_of(rows, size))
            page = pb.ListGamesResponse(
                games=[sight.of(self._queries.summary(row)) for row in shown]
            )
        if len(shown) < len(rows):
            page.next_page_token = cursors.encode(scope, shown[-1].position, shown[-1].game_id)
        return page.SerializeToString()


def _table_in(table_or_game_id: str) -> str:
    try:
        return table_or_game_id and split_table_id(table_or_game_id)[0]
    except GameNotFound:
        return "no table"


def _position_of(page_token: str, scope: str) -> tuple[int, str]:
    match cursors.decode(page_token, scope) if page_token else [cursors.LARGEST_NUMBER, ""]:
        case [int(created_at), str(game_id)]:
            return created_at, game_id
    raise InvalidRequest("page_token is not from a listing with these filters")
