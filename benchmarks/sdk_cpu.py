"""One sample each of the client's own CPU for a move, in microseconds and over all its threads.

Every client plays the same load: random legal moves at full speed, on one `StreamSeats` call.
"""

import asyncio
import gc
import random
import time
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count
from queue import SimpleQueue
from uuid import uuid4

import grpc

from benchmarks import servers
from benchmarks.moves import GAMES, SECONDS, WARM_UP_SECONDS
from benchmarks.players import API_KEY, StreamPlayers, bearer
from kosyak.v1 import kosyak_pb2 as pb
from kosyak.v1.kosyak_pb2_grpc import KosyakServiceStub
from kosyak_client import AsyncClient, Client, Move, View

NAMES = ["Аня", "Борис"]
LABELS = {"room": "hall"}

Load = list[Awaitable[None]]
Seat = Callable[[], object]
"""Plays one seat to the end of its game."""


class _UntimedPlayers(StreamPlayers):
    """Timing each move would make the baseline dearer, and so flatter the SDK."""

    def sent(self, seat: int, game: pb.Game, when: float) -> None:
        pass

    def heard(self, seat: int, game: pb.Game) -> None:
        pass


class _RandomBot:
    moves = 0

    def __call__(self, view: View) -> Move:
        self.moves += 1
        return random.choice(view.legal_moves)


class _ThreadedPlayers:
    """The raw blocking stub, with a thread for each seat as `Seat.run` needs."""

    def __init__(self, channel: grpc.Channel) -> None:
        self.moves = 0
        self._stub, self._numbers = KosyakServiceStub(channel), count()
        self._commands: SimpleQueue[pb.Command | None] = SimpleQueue()
        self._turns: dict[int, SimpleQueue[pb.Game | None]] = {}
        self._call = self._stub.StreamSeats(self._requests())

    def seats(self) -> list[Seat]:
        request = pb.CreateGameRequest(
            players=[pb.Player(name=name) for name in NAMES],
            host_data=pb.HostData(labels=LABELS),
            idempotency_secret=str(uuid4()),
        )
        created = self._stub.CreateGame(request, metadata=bearer(API_KEY))
        return [partial(self._play, created.game.game_id, token) for token in created.seat_tokens]

    def listen(self) -> None:
        try:
            for message in self._call:
                for notice in message.notices:
                    game = notice.update.game
                    if game.legal_plays or game.can_pass:
                        self._turns[notice.attachment].put(game)
                    elif notice.HasField("ended"):
                        self._turns.pop(notice.attachment).put(None)
        finally:
            self._commands.put(None)
            for turns in list(self._turns.values()):
                turns.put(None)

    def _play(self, game_id: str, token: str) -> None:
        number = next(self._numbers)
        turns = self._turns[number] = SimpleQueue()
        attach = pb.Attach(game_id=game_id, token=token)
        self._commands.put(pb.Command(attachment=number, attach=attach))
        while self._call.is_active() and (game := turns.get()):
            move = (
                pb.Move(turn=game.turn, take_pile=pb.TakePile())
                if game.can_pass
                else pb.Move(turn=game.turn, play=random.choice(game.legal_plays))
            )
            self._commands.put(pb.Command(attachment=number, move=move))
            self.moves += 1

    def _requests(self) -> Iterator[pb.StreamSeatsRequest]:
        while first := self._commands.get():
            rest = [self._commands.get() for _ in range(self._commands.qsize())]
            yield pb.StreamSeatsRequest(commands=filter(None, [first, *rest]))


async def raw_stub() -> float:
    """It builds no view and keeps no history: it reads only the turn and the legal moves."""
    with servers.kosyak() as server:
        players = _UntimedPlayers([server.address], streams=1)
        try:
            return await _cpu_of([players.keep_playing(GAMES)], lambda: players.moves)
        finally:
            await players.close()


async def async_client() -> float:
    bot = _RandomBot()

    async def keep_a_table(client: AsyncClient) -> None:
        while True:
            table = await client.create_game(NAMES, labels=LABELS)
            await asyncio.gather(table.seat(0).run(bot), table.seat(1).run(bot))

    with servers.kosyak() as server:
        async with AsyncClient(server.address, api_key=API_KEY) as client:
            return await _cpu_of([keep_a_table(client) for _ in range(GAMES)], lambda: bot.moves)


async def raw_stub_in_threads() -> float:
    # Closing the channel ends the threads.
    with (
        servers.kosyak() as server,
        ThreadPoolExecutor(2 * GAMES + 1) as threads,
        grpc.insecure_channel(server.address) as channel,
    ):
        players = _ThreadedPlayers(channel)
        threads.submit(players.listen)
        return await _cpu_of(_tables_in(threads, players.seats), lambda: players.moves)


async def blocking_client() -> float:
    bot = _RandomBot()

    def seats() -> list[Seat]:
        table = client.create_game(NAMES, labels=LABELS)
        return [partial(table.seat(seat).run, bot) for seat in (0, 1)]

    with (
        servers.kosyak() as server,
        ThreadPoolExecutor(2 * GAMES) as threads,
        Client(server.address, api_key=API_KEY) as client,
    ):
        return await _cpu_of(_tables_in(threads, seats), lambda: bot.moves)


def _tables_in(threads: ThreadPoolExecutor, new_game: Callable[[], list[Seat]]) -> Load:
    def keep_a_table() -> None:
        while True:
            one, other = new_game()
            playing = threads.submit(other)
            one()
            playing.result()

    return [asyncio.wrap_future(threads.submit(keep_a_table)) for _ in range(GAMES)]


async def _cpu_of(load: Load, moves: Callable[[], int]) -> float:
    tasks = [asyncio.ensure_future(each) for each in load]
    # A user's program pays for collecting the SDK's garbage.
    gc.enable()
    try:
        await asyncio.sleep(WARM_UP_SECONDS)
        cpu, made = time.process_time(), moves()
        ended, _ = await asyncio.wait(tasks, timeout=SECONDS)
        assert not ended, ended
        return (time.process_time() - cpu) / (moves() - made) * 1e6
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
