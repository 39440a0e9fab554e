"""A portal's view across all games: the listing and the results feed."""

import json
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import AsyncGenerator
from hashlib import sha256

from google.protobuf.message import DecodeError

from kosyak.internal.errors import BadCursor, InvalidRequest
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._core import requests
from kosyak_service._core.access import Access
from kosyak_service._core.faults import as_refusal
from kosyak_service._core.game_setup import tags_of
from kosyak_service._core.keys import Credential
from kosyak_service._core.limits import StreamLimits
from kosyak_service._core.pulse import Pulse, Pulses
from kosyak_service._store import ListedGame, Store, stored_pb2

_DEFAULT_PAGE, _LARGEST_PAGE = 50, 500
_RESULTS_A_MESSAGE = 100
# Labels and ids can make a game's summary large, and clients take 4 MiB by default.
_FULL_PAGE_BYTES = 3 * 2**20
_LAST_POSITION = 2**63 - 1
_IS_LIVE: dict[int, bool | None] = {
    pb.GAME_STATE_UNSPECIFIED: None,
    pb.GAME_STATE_LIVE: True,
    pb.GAME_STATE_FINISHED: False,
}


class Catalog:
    def __init__(self, store: Store, access: Access, limits: StreamLimits, pulses: Pulses) -> None:
        self._store, self._access, self._limits, self._pulses = store, access, limits, pulses
        self._feeds: set[Pulse] = set()
        store.on_result = self._wake_feeds

    async def list_games(self, request: pb.ListGamesRequest, caller: Credential) -> bytes:
        requests.check_labels("labels", request.labels)
        requests.check_player_id("player_id", request.player_id)
        if request.page_size < 0:
            raise InvalidRequest(f"page_size must be 0 or more, not {request.page_size}")
        if request.state not in _IS_LIVE:
            raise InvalidRequest(f"state must be a GameState, not {request.state}")
        tags = tags_of(request.labels, [request.player_id])
        scope = sha256(b"".join([*tags, bytes([request.state])])).hexdigest()[:8]
        before = _unmark(request.page_token, scope) if request.page_token else (_LAST_POSITION, "")
        if before is None:
            raise InvalidRequest("page_token is not from a listing with these filters")
        self._access.require_may_see_all(caller)

        size = min(request.page_size or _DEFAULT_PAGE, _LARGEST_PAGE)
        rows = await self._store.list_games(tags, _IS_LIVE[request.state], before, size + 1)
        page, weight = pb.ListGamesResponse(), 0
        for previous, row in zip([None, *rows], rows, strict=False):
            if previous and (len(page.games) == size or weight > _FULL_PAGE_BYTES):
                page.next_page_token = _mark(previous, scope)
                break
            page.games.append(_summary(row))
            weight += len(row.summary) + len(row.setup or b"")
        return page.SerializeToString()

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
                            pb.ResultEntry(cursor=_mark(row, "results"), game=_summary(row))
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
        if marked := _unmark(cursor, "results"):
            rows = await self._store.results_after(marked[0] - 1, 1)
            if rows and (rows[0].position, rows[0].game_id) == marked:
                return marked[0]
        raise BadCursor("after_cursor is not from this store's feed: send none to start again")

    def _wake_feeds(self) -> None:
        for pulse in self._feeds:
            pulse.wake()


def _summary(row: ListedGame) -> pb.GameSummary:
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


def _mark(row: ListedGame, scope: str) -> str:
    """Portals store feed cursors, so this form must stay readable for good."""
    return urlsafe_b64encode(json.dumps([scope, row.position, row.game_id]).encode()).decode()


def _unmark(text: str, scope: str) -> tuple[int, str] | None:
    try:
        parts = json.loads(urlsafe_b64decode(text)) if len(text) < 200 else None
    except ValueError:
        return None
    match parts:
        case [str(found), int(position), str(game_id)] if found == scope:
            is_sound = 0 <= position <= _LAST_POSITION and game_id.isprintable()
            return (int(position), game_id) if is_sound else None
    return None
