"""ListGames, and the summaries and cursors that it shares with the results feed."""

import json
from base64 import urlsafe_b64decode, urlsafe_b64encode
from hashlib import sha256

from google.protobuf.message import DecodeError

from kosyak.internal.errors import InvalidRequest
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._calls import requests
from kosyak_service._calls.access import Access
from kosyak_service._encoding import stored_pb2
from kosyak_service._faults import as_refusal
from kosyak_service._store.store import ListedGame, Store
from kosyak_service._table.keys import Credential
from kosyak_service._table.setup import tags_of

_DEFAULT_PAGE, _LARGEST_PAGE = 50, 500
# Labels and ids can make a game's summary large, and clients take 4 MiB by default.
_FULL_PAGE_BYTES = 3 * 2**20
_LAST_POSITION = 2**63 - 1
_IS_LIVE: dict[int, bool | None] = {
    pb.GAME_STATE_UNSPECIFIED: None,
    pb.GAME_STATE_LIVE: True,
    pb.GAME_STATE_FINISHED: False,
}


class ListingCalls:
    def __init__(self, store: Store, access: Access) -> None:
        self._store, self._access = store, access

    async def list_games(self, request: pb.ListGamesRequest, caller: Credential) -> bytes:
        requests.check_labels("labels", request.labels)
        requests.check_player_id("player_id", request.player_id)
        if request.page_size < 0:
            raise InvalidRequest(f"page_size must be 0 or more, not {request.page_size}")
        if request.state not in _IS_LIVE:
            raise InvalidRequest(f"state must be a GameState, not {request.state}")
        tags = tags_of(request.labels, [request.player_id])
        scope = sha256(b"".join([*tags, bytes([request.state])])).hexdigest()[:8]
        before = unmark(request.page_token, scope) if request.page_token else (_LAST_POSITION, "")
        if before is None:
            raise InvalidRequest("page_token is not from a listing with these filters")
        self._access.require_may_see_all(caller)

        size = min(request.page_size or _DEFAULT_PAGE, _LARGEST_PAGE)
        rows = await self._store.list_games(tags, _IS_LIVE[request.state], before, size + 1)
        page, weight = pb.ListGamesResponse(), 0
        for previous, row in zip([None, *rows], rows, strict=False):
            if previous and (len(page.games) == size or weight > _FULL_PAGE_BYTES):
                page.next_page_token = mark(previous, scope)
                break
            page.games.append(summary_of(row))
            weight += len(row.summary) + len(row.setup or b"")
        return page.SerializeToString()


def summary_of(row: ListedGame) -> pb.GameSummary:
    summary = pb.GameSummary.FromString(row.summary)
    if row.setup is None:
        summary.deleted = True
        return summary
    try:
        setup = stored_pb2.Setup.FromString(row.setup)
    except DecodeError as error:
        # One damaged game must not stop the feed.
        as_refusal(error, game_id=row.game_id)
        return summary
    summary.players.extend(setup.players)
    summary.host_data.CopyFrom(setup.host_data)
    return summary


def mark(row: ListedGame, scope: str) -> str:
    """Portals store feed cursors, so this form must stay readable for good."""
    return urlsafe_b64encode(json.dumps([scope, row.position, row.game_id]).encode()).decode()


def unmark(text: str, scope: str) -> tuple[int, str] | None:
    try:
        parts = json.loads(urlsafe_b64decode(text)) if len(text) < 200 else None
    except ValueError:
        return None
    match parts:
        case [str(found), int(position), str(game_id)] if found == scope:
            is_sound = 0 <= position <= _LAST_POSITION and game_id.isprintable()
            return (int(position), game_id) if is_sound else None
    return None
