"""Finds every seat of one player, as games appear."""

import asyncio
import time
from collections import deque
from contextlib import suppress

from kosyak.internal.terminal import Failure, say
from kosyak_cli.online.sitting import Crash, Sitter
from kosyak_cli.seats import agree_to_the_next_game
from kosyak_client import AsyncClient, AsyncSeat, BadCursor, GameOver, KosyakError, NotAllowed

_SECONDS_BETWEEN_LISTINGS = 1
_TABLES_KEPT = 100


class OnlinePlayer:
    """`client` has the player's token for its API key."""

    def __init__(self, sitter: Sitter, client: AsyncClient, token: str, *, stay: bool) -> None:
        self._sitter, self._client, self._token, self._stay = sitter, client, token, stay
        self._playing: dict[str, asyncio.Task[None]] = {}
        self._begun: set[str] = set()
        """The games that it has sat down to, until a listing shows that they are over."""
        self._staying = deque[asyncio.Task[None]]()

    async def run(self) -> None:
        """Until the token expires, or it is cancelled."""
        await self._require_a_players_token()
        try:
            if self._stay:
                await self._return_to_the_last_tables()
            say(f"{self._sitter.name} is online, and waits for games. Ctrl-C leaves.")
            await self._look_for_games()
        finally:
            for task in (tasks := [*self._playing.values(), *self._staying]):
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _require_a_players_token(self) -> None:
        await self._client.list_games_page(page_size=1)
        # Of all who may list games, only a player may not filter them by a label.
        with suppress(NotAllowed):
            await self._client.list_games_page(labels={"any": "label"}, page_size=1)
            raise Failure(
                "this is a reader's token or the API key, or the server has no key. A bot needs "
                "a player's token, from `kosyak games issue-token --player ID`"
            )

    async def _return_to_the_last_tables(self) -> None:
        page = await self._client.list_games_page(page_size=_TABLES_KEPT)
        for game in {game.table_id: game for game in reversed(page.games)}.values():
            if game.result:
                self._stay_at(self._client.seat(game.game_id, self._token))

    async def _look_for_games(self) -> None:
        """A poll tells of the player's turn at once, but only a listing tells of a new game."""
        cursor, list_at = None, 0.0
        while True:
            if time.monotonic() >= list_at:
                live = {game.game_id async for game in self._client.list_games(state="live")}
                for game_id in live - self._begun:
                    self._begin(game_id)
                self._begun &= live | self._playing.keys()
                list_at = time.monotonic() + _SECONDS_BETWEEN_LISTINGS
            try:
                wait = max(list_at - time.monotonic(), 0)
                waiting = await self._client.poll_waiting_games(cursor, wait=wait)
            except BadCursor:
                cursor = None
                continue
            cursor = waiting.cursor
            for game in waiting.games:
                self._begin(game.game_id)

    def _begin(self, game_id: str) -> None:
        self._begun.add(game_id)
        if game_id not in self._playing:
            seat = self._client.seat(game_id, self._token)
            self._playing[game_id] = asyncio.create_task(self._play(seat))

    async def _play(self, seat: AsyncSeat) -> None:
        try:
            try:
                await self._sitter.play(seat)
            except Crash as crash:
                say(f"Game {seat.game_id}: {self._sitter.name} {crash}, and resigned.")
                crash.say_how_to_see_it()
                # Nobody may be there to mend the bot, and the others should not wait for that.
                with suppress(GameOver):
                    await seat.resign()
            if self._stay:
                self._stay_at(seat)
        except KosyakError as error:
            say(f"{self._sitter.name} cannot play game {seat.game_id}: {error}")
        finally:
            del self._playing[seat.game_id]

    def _stay_at(self, seat: AsyncSeat) -> None:
        async def wait() -> None:
            with suppress(KosyakError):  # The table is gone, or the seat is someone else's.
                following = await agree_to_the_next_game(seat)
                if following.game_id not in self._begun:
                    self._begin(following.game_id)

        self._staying = deque(task for task in self._staying if not task.done())
        self._staying.append(asyncio.create_task(wait()))
        if len(self._staying) > _TABLES_KEPT:
            self._staying.popleft().cancel()
