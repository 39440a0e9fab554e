"""A backend that keeps two cursors: one for the turns that wait, and one for results."""

import asyncio
from contextlib import aclosing
from uuid import uuid4

from kosyak.internal import codec
from kosyak.v1 import kosyak_pb2 as pb
from tests.harness.api import API_KEY, Refused
from tests.soak.ledger import Span, now

_LABELS = {"played": "by post"}
_PLAYER_IDS = ["first", "second"]


class Announcer:
    def __init__(self, api, ledger):
        self._api, self._ledger = api, ledger
        self.announced = set()
        self._waiters = []

    async def poll_forever(self):
        # Small pages, so that cursors also rest in the middle of a lane.
        request = pb.PollWaitingGamesRequest(labels=_LABELS, page_size=3)
        answered_since = now()
        while True:
            waiters, asked_at = len(self._waiters), now()
            try:
                page = await self._api.call(request, API_KEY)
            except Refused as refusal:
                self._ledger.refused("PollWaitingGames", refusal.reason, answered_since)
                request.after_cursor = ""
                continue
            request.after_cursor, answered_since = page.cursor, asked_at
            self.announced.update((game.game_id, game.turn) for game in page.games)
            if not page.games:
                for _ in range(waiters):
                    self._waiters.pop(0).set()
                await asyncio.sleep(0.1)

    async def catch_up(self):
        """Returns once a poll that began after this call has found nothing more."""
        self._waiters.append(caught_up := asyncio.Event())
        await caught_up.wait()


class PostalTable:
    """Leaves each turn waiting until the announcer must have heard of it."""

    def __init__(self, api, announcer, ledger):
        self._api, self._announcer, self._ledger = api, announcer, ledger

    async def play_until(self, stopping):
        while not stopping.is_set():
            began_at = now()
            game = await self._api.create(
                rules={"turn_limit": 20},
                host_data={"labels": _LABELS, "player_ids": _PLAYER_IDS},
                idempotency_secret=str(uuid4()),
            )
            self._ledger.games[game.id].dealt = Span.since(began_at)
            view = game.created.game
            try:
                while not view.HasField("result") and not stopping.is_set():
                    await self._expect_announcement(view, began_at)
                    view, began_at = await self._move(game, view)
            except Refused as refusal:
                self._ledger.refused(game.id, refusal.reason, began_at)

    async def _expect_announcement(self, view, began_at):
        await self._announcer.catch_up()
        if (view.game_id, view.turn) in self._announcer.announced:
            self._ledger.announced_turns += 1
        else:
            detail = f"turn {view.turn} of {view.game_id}"
            self._ledger.surprises.append(("missed turn", detail, Span.since(began_at)))

    async def _move(self, game, view):
        token = f"{API_KEY}/{_PLAYER_IDS[view.seat_to_move]}"
        own = await game.view(token)
        if own.turn != view.turn:
            raise Refused("", "the game has gone back", "STALE_TURN", None)
        move, sent_at = codec.legal_moves_from_wire(own)[0], now()
        self._ledger.games[game.id].sent.add((view.turn, move))
        after = await game.move(token, view.turn, move)
        self._ledger.acknowledge(game.id, view.turn, move, sent_at)
        return after, sent_at


async def follow_results(api, ledger):
    """When its cursor is refused, it takes that entry back and tries the one before."""
    while True:
        request = pb.StreamResultsRequest(after_cursor=ledger.feed[-1][0] if ledger.feed else "")
        try:
            async with aclosing(api.stream(request, API_KEY)) as stream:
                async for message in stream:
                    for entry in message.entries:
                        span = Span.since(entry.game.end_time.ToMicroseconds())
                        ledger.feed.append((entry.cursor, entry.game.game_id, span))
        except Refused as refusal:
            if refusal.reason != "BAD_CURSOR":
                raise
            _, game_id, span = ledger.feed.pop()
            ledger.surprises.append(("lost result", game_id, span))
