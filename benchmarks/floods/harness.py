"""What a flood costs a bystander: a clocked game at another table of the same server.

To add a flood, write a coroutine that takes the server, and put `@flood(...)` on it. It runs in a
process of its own, again and again until the time is up.
"""

import asyncio
import multiprocessing
import random
import resource
import statistics
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any, NamedTuple

import grpc
import psutil

from benchmarks import servers
from benchmarks.players import API_KEY, Players, bearer
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service.testing import running_server
from tests.harness.haproxy import haproxy

MOST_SLOWDOWN = 20
MOST_MIB = 400

QUIET_SECONDS = 2
FLOOD_SECONDS = 6
SECONDS_BETWEEN_MOVES = 0.01
TURN_TIMEOUT = timedelta(seconds=5)
_GAMES = 50


class Target(NamedTuple):
    address: str
    http_address: str
    store: Path
    prepared: Any = None
    """What the flood's `prepare` returned."""
    authority: bytes | None = None
    """Of the proxy's certificate, if `address` is a proxy's."""


class Flood(NamedTuple):
    send: Callable[[Target], Awaitable[None]]
    flags: tuple[str, ...]
    fill: Callable[[Path], Awaitable[None]] | None
    prepare: Callable[[Target], Awaitable[Any]] | None
    is_proxied: bool


class Outcome(NamedTuple):
    quiet_median_ms: float
    flooded_p99_ms: float
    turns_lost: int
    peak_mib: float


FLOODS: dict[str, Flood] = {}


def flood(
    name: str,
    *flags: str,
    fill: Callable[[Path], Awaitable[None]] | None = None,
    prepare: Callable[[Target], Awaitable[Any]] | None = None,
    is_proxied: bool = False,
) -> Callable[[Any], Any]:
    """`flags` go to the server. `fill` writes its store first, and `prepare` runs once it is up."""

    def register(send: Any) -> Any:
        FLOODS[name] = Flood(send, flags, fill, prepare, is_proxied)
        return send

    return register


async def measure(name: str) -> Outcome:
    chosen, loop = FLOODS[name], asyncio.get_running_loop()
    spawn = multiprocessing.get_context("spawn")
    with servers.scratch_folder() as folder, ProcessPoolExecutor(1, spawn) as flooder:
        store = folder / "games.db"
        if chosen.fill:
            await chosen.fill(store)
        flags = ("--store", str(store), "--http", "127.0.0.1:0", "--api-key", API_KEY)
        with running_server(*flags, *chosen.flags) as server, ExitStack() as stack:
            assert server.http_address
            target = Target(server.address, server.http_address, store)
            way_in = server.address
            if chosen.is_proxied:
                front = stack.enter_context(haproxy(folder, server, server))
                way_in, authority = front.other_address, front.authority.read_bytes()
                target = target._replace(address=front.address, authority=authority)
            if chosen.prepare:
                target = target._replace(prepared=await chosen.prepare(target))
            await loop.run_in_executor(flooder, _raise_file_limit)
            await loop.run_in_executor(flooder, _send_for, 0, name, target)
            bystander = _Bystander(Players([way_in], target.authority), server.pid)
            await bystander.create_games()
            quiet = await bystander.play_until(asyncio.create_task(asyncio.sleep(QUIET_SECONDS)))
            flooded = await bystander.play_until(
                loop.run_in_executor(flooder, _send_for, FLOOD_SECONDS, name, target)
            )
            await bystander.close()
    p99 = sorted(flooded)[len(flooded) * 99 // 100]
    quiet_ms, peak_mib = statistics.median(quiet) * 1000, bystander.peak_bytes / 2**20
    return Outcome(quiet_ms, p99 * 1000, bystander.turns_lost, peak_mib)


def _raise_file_limit() -> None:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def _send_for(seconds: float, name: str, target: Target) -> None:
    async def send() -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while seconds:
                    await FLOODS[name].send(target)

    asyncio.run(send())


class _Bystander:
    """Plays both seats of one game after another."""

    def __init__(self, players: Players, pid: int) -> None:
        self._players, self._server = players, psutil.Process(pid)
        self._stub = self._players.stubs[0]
        self._created: pb.CreateGameResponse | None = None
        self._unplayed: list[pb.CreateGameResponse] = []
        self._sequence = self._seat = 0
        self.turns_lost = self.peak_bytes = 0

    async def create_games(self) -> None:
        """Before the flood, since a new game would have to wait its turn among the flood's."""
        new = pb.CreateGameRequest(players=[pb.Player()] * 2, turn_timeout=TURN_TIMEOUT)
        for _ in range(_GAMES):
            self._unplayed.append(await self._stub.CreateGame(new, metadata=bearer(API_KEY)))

    async def close(self) -> None:
        await self._players.close()

    async def play_until(self, done: "asyncio.Future[Any]") -> list[float]:
        """The seconds that each move took, from asking for the position to the move's answer.

        A stall counts once for each move that it held up, or a p99 would hide a single long one.
        """
        delays: list[float] = []
        watching = asyncio.create_task(self._watch_memory())
        while not done.done():
            started = time.perf_counter()
            await self._move()
            taken = time.perf_counter() - started
            held_up = int(taken / SECONDS_BETWEEN_MOVES)
            delays += [taken - n * SECONDS_BETWEEN_MOVES for n in range(max(1, held_up))]
            await asyncio.sleep(SECONDS_BETWEEN_MOVES)
        watching.cancel()
        done.result()
        await self._view()
        return delays

    async def _watch_memory(self) -> None:
        while True:
            self.peak_bytes = max(self.peak_bytes, self._server.memory_info().rss)
            await asyncio.sleep(0.02)

    async def _move(self) -> None:
        while True:
            try:
                if await self._try_move():
                    return
            except grpc.aio.AioRpcError as error:
                # The clock may have moved first, which the next view shows.
                if error.code().name not in _PASSING_REFUSALS:
                    raise
                await asyncio.sleep(SECONDS_BETWEEN_MOVES)

    async def _try_move(self) -> bool:
        game, seat = await self._view(), self._seat
        assert self._created
        metadata = bearer(self._created.seat_tokens[seat])
        self._seat = 1 - seat
        if game.HasField("result"):
            self._created = None
            return False
        if game.can_pass:
            request = pb.PassRequest(game_id=game.game_id, turn=game.turn)
            await self._stub.Pass(request, metadata=metadata)
        elif game.legal_plays:
            play = random.choice(game.legal_plays)
            move = pb.PlayRequest(
                game_id=game.game_id,
                turn=game.turn,
                card=play.card,
                declared_rank=play.declared_rank,
            )
            await self._stub.Play(move, metadata=metadata)
        return bool(game.can_pass or game.legal_plays)

    async def _view(self) -> pb.Game:
        if not self._created:
            self._created, self._sequence = self._unplayed.pop(), 0
        request = pb.GetGameRequest(
            game_id=self._created.game.game_id, after_sequence=self._sequence
        )
        token = self._created.seat_tokens[self._seat]
        reply: pb.GetGameResponse = await self._stub.GetGame(request, metadata=bearer(token))
        for event in reply.events:
            self._sequence = event.sequence
            self.turns_lost += event.mover == pb.MOVER_CLOCK
        return reply.game


_PASSING_REFUSALS = {"UNAVAILABLE", "RESOURCE_EXHAUSTED", "ABORTED", "FAILED_PRECONDITION"}
