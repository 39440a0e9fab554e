"""The load: two-player games through the raw stub. A game that ends is replaced by a new one."""

import asyncio
import random
import time
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any
from uuid import uuid4

import grpc

from kosyak.v1 import kosyak_pb2 as pb
from kosyak.v1.kosyak_pb2_grpc import KosyakServiceStub

API_KEY = "benchmark-key"


def bearer(token: str) -> tuple[tuple[str, str], ...]:
    return (("authorization", f"Bearer {token}"),)


def channel_to(address: str, authority: bytes | None) -> grpc.aio.Channel:
    """With a connection of its own, and with TLS if there is an `authority` to trust."""
    options = [("grpc.use_local_subchannel_pool", 1)]
    if authority:
        return grpc.aio.secure_channel(address, grpc.ssl_channel_credentials(authority), options)
    return grpc.aio.insecure_channel(address, options)


class Players:
    """With several addresses, the two seats of every game are on different servers."""

    def __init__(self, addresses: Sequence[str], authority: bytes | None = None) -> None:
        self.channels = [channel_to(address, authority) for address in addresses]
        self.stubs: list[Any] = [KosyakServiceStub(channel) for channel in self.channels]
        self.moves = 0
        self.delays: list[float] = []
        """The seconds from each move to the other seat's hearing of it."""
        self.new_game = pb.CreateGameRequest(
            players=[pb.Player(name="Аня"), pb.Player(name="Борис")],
            host_data=pb.HostData(labels={"room": "hall"}),
        )
        self._under_way: dict[tuple[str, int], float] = {}
        self._creating = asyncio.Semaphore(200)

    async def close(self) -> None:
        for channel in self.channels:
            await channel.close(None)

    async def create(self) -> pb.CreateGameResponse:
        request = pb.CreateGameRequest(idempotency_secret=str(uuid4()))
        request.MergeFrom(self.new_game)
        stub = random.choice(self.stubs)
        async with self._creating:
            reply: pb.CreateGameResponse = await stub.CreateGame(request, metadata=bearer(API_KEY))
        return reply

    async def keep_playing(self, games: int) -> None:
        async with asyncio.TaskGroup() as tasks:
            for table in range(games):
                tasks.create_task(self.play_at(table))

    async def play_at(self, table: int) -> None:
        while True:
            created = await self.create()
            await asyncio.gather(
                self.play_seat(table, created, 0), self.play_seat(table, created, 1)
            )

    async def play_seat(self, table: int, created: pb.CreateGameResponse, seat: int) -> None:
        """`Play`, `Pass` and `StreamEvents`."""
        stub, game_id = self.stubs[(2 * table + seat) % len(self.stubs)], created.game.game_id
        metadata = bearer(created.seat_tokens[seat])
        call = stub.StreamEvents(pb.StreamEventsRequest(game_id=game_id), metadata=metadata)
        answered = 0
        try:
            async for update in call:
                game = update.game
                self.heard(seat, game)
                if game.turn == answered or not (game.legal_plays or game.can_pass):
                    continue
                answered = game.turn
                self.sent(seat, game, await self.time_to_move(table))
                if game.can_pass:
                    await stub.Pass(
                        pb.PassRequest(game_id=game_id, turn=game.turn), metadata=metadata
                    )
                else:
                    play = random.choice(game.legal_plays)
                    request = pb.PlayRequest(
                        game_id=game_id,
                        turn=game.turn,
                        card=play.card,
                        declared_rank=play.declared_rank,
                    )
                    await stub.Play(request, metadata=metadata)
                self.moves += 1
        finally:
            call.cancel()

    async def time_to_move(self, table: int) -> float:
        return time.perf_counter()

    def sent(self, seat: int, game: pb.Game, when: float) -> None:
        self._under_way[f"{game.game_id} {1 - seat}", game.turn + 1] = when

    def heard(self, seat: int, game: pb.Game) -> None:
        if when := self._under_way.pop((f"{game.game_id} {seat}", game.turn), None):
            self.delays.append(time.perf_counter() - when)


class ScheduledPlayers(Players):
    """Each table moves at fixed times. A delay counts from that time, even if the move was late."""

    def __init__(self, addresses: Sequence[str], games: int, moves_a_second: float) -> None:
        super().__init__(addresses)
        self._games, self._period = games, games / moves_a_second
        self._slots: dict[int, Iterator[float]] = {}
        self.all_seated = asyncio.Event()

    async def play_at(self, table: int) -> None:
        # Spread out, as people come: or all the streams' heartbeats would fall together.
        await asyncio.sleep(table / self._games * min(2 * self._period, 10))
        await super().play_at(table)

    async def time_to_move(self, table: int) -> float:
        if table not in self._slots:
            first = time.perf_counter() + random.uniform(0, self._period)
            self._slots[table] = count(first, self._period)
            if len(self._slots) == self._games:
                self.all_seated.set()
        slot = next(self._slots[table])
        while (early := slot - time.perf_counter()) > 0:
            await asyncio.sleep(max(early, 0.001))
        return slot


def _move_in(game: pb.Game) -> pb.Move | None:
    if game.can_pass:
        return pb.Move(turn=game.turn, take_pile=pb.TakePile())
    return (
        pb.Move(turn=game.turn, play=random.choice(game.legal_plays)) if game.legal_plays else None
    )


class SeatStream:
    """One StreamSeats call. It answers each message's updates in one message."""

    def __init__(self, players: Players, last_turn: int = 10_000) -> None:
        self._players, self._last_turn = players, last_turn
        self._call = players.stubs[0].StreamSeats()
        self._numbers = count()
        self._playing: dict[int, asyncio.Future[None]] = {}
        self._writing = asyncio.Lock()

    async def play(self, created: pb.CreateGameResponse, seat: int) -> None:
        number, done = next(self._numbers), asyncio.get_running_loop().create_future()
        self._playing[number] = done
        attach = pb.Attach(game_id=created.game.game_id, token=created.seat_tokens[seat])
        await self._send([pb.Command(attachment=number, attach=attach)])
        await done

    async def serve(self) -> None:
        try:
            async for message in self._call:
                commands = [c for notice in message.notices if (c := self._answer(notice))]
                if commands:
                    await self._send(commands)
        finally:
            self._call.cancel()

    def _answer(self, notice: pb.Notice) -> pb.Command | None:
        game = notice.update.game
        self._players.heard(game.viewer_seat, game)
        match notice.WhichOneof("kind"):
            case "update" if game.turn > self._last_turn:
                return pb.Command(attachment=notice.attachment, detach=pb.Detach())
            case "update" if move := _move_in(game):
                self._players.sent(game.viewer_seat, game, time.perf_counter())
                return pb.Command(attachment=notice.attachment, move=move)
            case "answer":
                assert not notice.answer.HasField("refusal"), notice
                self._players.moves += 1
            case "ended":
                assert not notice.ended.HasField("refusal"), notice
                self._playing.pop(notice.attachment).set_result(None)
        return None

    async def _send(self, commands: list[pb.Command]) -> None:
        async with self._writing:
            await self._call.write(pb.StreamSeatsRequest(commands=commands))


class StreamPlayers(Players):
    """`StreamSeats`, with the seats spread over a number of streams."""

    def __init__(self, addresses: Sequence[str], streams: int) -> None:
        super().__init__(addresses)
        self._streams = [SeatStream(self) for _ in range(streams)]

    async def keep_playing(self, games: int) -> None:
        async with asyncio.TaskGroup() as tasks:
            for stream in self._streams:
                tasks.create_task(stream.serve())
            await super().keep_playing(games)

    async def play_seat(self, table: int, created: pb.CreateGameResponse, seat: int) -> None:
        await self._streams[(2 * table + seat) % len(self._streams)].play(created, seat)
