"""The same load as the page makes it: Connect with JSON, on two connections for each seat."""

import json
import random
from typing import Any, Self

import aiohttp

from benchmarks.players import Players, ScheduledPlayers
from kosyak.v1 import kosyak_pb2 as pb

# What Chromium adds to each of the page's calls.
_HEADERS = {
    "user-agent": "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 Chrome/156.0 Safari/537.36",
    "accept-language": "ru-RU,ru;q=0.9,en;q=0.8",
    "origin": "null",
    "sec-ch-ua": '"Chromium";v="156", "Not_A Brand";v="24"',
    "sec-ch-ua-mobile": "?0",
    "sec-ch-ua-platform": '"Linux"',
    "sec-fetch-dest": "empty",
    "sec-fetch-mode": "cors",
    "sec-fetch-site": "same-origin",
}
_END_OF_STREAM = 2


class Browsers(Players):
    """Games are still created over gRPC, as a portal would."""

    def at(self, http_address: str | None) -> Self:
        self._url = f"http://{http_address}/kosyak.v1.KosyakService/"
        return self

    async def play_seat(self, table: int, created: pb.CreateGameResponse, seat: int) -> None:
        game_id = created.game.game_id
        headers = {**_HEADERS, "authorization": f"Bearer {created.seat_tokens[seat]}"}
        request = json.dumps({"gameId": game_id}).encode()
        async with (
            aiohttp.ClientSession(
                self._url,
                connector=aiohttp.TCPConnector(keepalive_timeout=300),
                headers=headers,
                raise_for_status=True,
            ) as browser,
            browser.post(
                "StreamEvents",
                data=len(request).to_bytes(5) + request,
                headers={"content-type": "application/connect+json"},
            ) as stream,
        ):
            while True:
                head = await stream.content.readexactly(5)
                update = json.loads(await stream.content.readexactly(int.from_bytes(head[1:])))
                if head[0] == _END_OF_STREAM:
                    assert "error" not in update, update
                    return
                if game := update.get("game"):
                    await self._answer(browser, table, seat, game)

    async def _answer(
        self, browser: aiohttp.ClientSession, table: int, seat: int, game: dict[str, Any]
    ) -> None:
        turn = {"gameId": game["gameId"], "turn": game.get("turn", 0)}
        position = pb.Game(game_id=turn["gameId"], turn=turn["turn"])
        self.heard(seat, position)
        if plays := game.get("legalPlays"):
            method, move = "Play", turn | random.choice(plays)
        elif game.get("canPass"):
            method, move = "Pass", turn
        else:
            return
        self.sent(seat, position, await self.time_to_move(table))
        async with browser.post(method, json=move) as reply:
            await reply.read()
        self.moves += 1


class ScheduledBrowsers(ScheduledPlayers, Browsers):
    pass
