"""Players that keep moving through any failure, and remember all that they were told."""

import asyncio
from collections import Counter
from contextlib import aclosing
from random import Random
from uuid import uuid4

from kosyak.internal import codec
from kosyak.records import Record
from tests.harness.api import Api, Refused, eventually, moves_in


class Persistent(Api):
    """Sends each attempt to any of the servers. Only a failure of the link is tried again."""

    def __init__(self, *apis):
        self.apis, self._random = apis, Random(7)

    async def close(self):
        for api in self.apis:
            await api.close()

    async def call(self, request, token=""):
        while True:
            try:
                return await self._random.choice(self.apis).call(request, token)
            except Refused as refusal:
                await self._forgive(refusal)

    async def stream(self, request, token=""):
        while True:
            try:
                async with aclosing(
                    self._random.choice(self.apis).stream(request, token)
                ) as stream:
                    async for message in stream:
                        for event in getattr(message, "events", ()):
                            request.after_sequence = event.sequence
                        for entry in getattr(message, "entries", ()):
                            request.after_cursor = entry.cursor
                        yield message
                return
            except Refused as refusal:
                await self._forgive(refusal)

    async def _forgive(self, refusal):
        if refusal.reason not in (None, "TRY_AGAIN"):
            raise refusal
        await asyncio.sleep(0.05)


class Load:
    """In an `async with`: on leaving, the games are finished and checked against their logs."""

    def __init__(self, api, tables):
        self._api, self._tables = api, tables
        self._stopping = False
        self.moves = Counter()
        self.finished = []

    async def __aenter__(self):
        self._tasks = [asyncio.create_task(self._keep_playing(n)) for n in range(self._tables)]
        return self

    async def __aexit__(self, failure, *_):
        self._stopping = True
        try:
            if not failure:
                await asyncio.gather(*self._tasks)
        finally:
            for task in self._tasks:
                task.cancel()

    async def make_moves(self, count):
        """Waits until that many more have been acknowledged."""
        goal = self.moves.total() + count

        async def reached():
            for task in self._tasks:
                if task.done():
                    task.result()
            return self.moves.total() >= goal

        await eventually(reached)

    async def _keep_playing(self, table):
        random = Random(table)
        while not self._stopping:
            game = await self._api.create(
                players=[{}, {}, {"bot": "random"}][: 2 + table % 2],
                rules={"turn_limit": 30},
                idempotency_secret=str(uuid4()),
            )
            acknowledged = {}
            heard = await asyncio.gather(
                *(self._play(game, s, random, acknowledged) for s in (0, 1))
            )
            events = await game.events()
            assert heard == [events, events]
            logged = moves_in(events)
            assert {turn: logged[turn - 1] for turn in acknowledged} == acknowledged
            by_clients = [e for e in events if e.mover == 1]
            assert len(by_clients) == len(acknowledged)
            Record.from_json((await game.ask("ExportGame", None)).record).verify()
            self.finished.append(game.id)

    async def _play(self, game, seat, random, acknowledged):
        heard = []
        async for message in game.stream(seat):
            heard += message.events
            turn, legal = message.game.turn, codec.legal_moves_from_wire(message.game)
            if legal and turn not in acknowledged:
                move = random.choice(legal)
                await game.move(seat, turn, move)
                acknowledged[turn] = move
                self.moves[game.id] += 1
        return heard
