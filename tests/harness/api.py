"""The contract as a client in any language has it: raw messages, no SDK, no retries."""

import asyncio
from contextlib import contextmanager
from dataclasses import dataclass

import grpc
import pytest
from google.rpc import error_details_pb2, status_pb2

from kosyak.engine import Card, Move
from kosyak.internal import codec
from kosyak.v1 import kosyak_pb2 as pb
from kosyak.v1.kosyak_pb2_grpc import KosyakServiceStub

API_KEY = "the-key-of-the-tests"

CODE_OF_REASON = {
    "INVALID_REQUEST": "INVALID_ARGUMENT",
    "GAME_NOT_FOUND": "NOT_FOUND",
    "BAD_TOKEN": "UNAUTHENTICATED",
    "NOT_ALLOWED": "PERMISSION_DENIED",
    "BAD_CURSOR": "OUT_OF_RANGE",
    "GAME_OVER": "FAILED_PRECONDITION",
    "GAME_NOT_OVER": "FAILED_PRECONDITION",
    "STALE_TURN": "ABORTED",
    "NOT_YOUR_TURN": "FAILED_PRECONDITION",
    "CARD_NOT_IN_HAND": "FAILED_PRECONDITION",
    "CARD_DOES_NOT_FOLLOW": "FAILED_PRECONDITION",
    "MUST_PLAY": "FAILED_PRECONDITION",
    "LIMIT_REACHED": "RESOURCE_EXHAUSTED",
    "TRY_AGAIN": "UNAVAILABLE",
    "INTERNAL": "INTERNAL",
}


@dataclass
class Refused(Exception):
    code: str
    message: str
    reason: str | None
    """From the plain trailer."""
    info: error_details_pb2.ErrorInfo | None


@contextmanager
def refused(reason, saying=""):
    with pytest.raises(Refused) as caught:
        yield caught
    error = caught.value
    assert (error.reason, error.code) == (reason, CODE_OF_REASON[reason]), error
    assert (error.info.domain, error.info.reason) == ("kosyak", reason)
    assert saying in error.message


def method_of(request):
    return type(request).__name__.removesuffix("Request")


class Api:
    """A transport gives `call`, `stream` and `close`, and raises `Refused`."""

    async def __aenter__(self):
        return self

    async def __aexit__(self, *_):
        await self.close()

    async def create(self, *hands, players=None, key=API_KEY, **fields):
        """With hands such as "7H 8S", seat 0 leads."""
        if hands:
            arranged = [pb.Hand(cards=codec.cards_to_wire(map(Card, h.split()))) for h in hands]
            fields = {"dealer": len(hands) - 1, "arranged": {"hands": arranged}, **fields}
        players = players or [{}] * (len(hands) or 2)
        created = await self.call(pb.CreateGameRequest(players=players, **fields), key)
        return Game(self, created.game.game_id, created)


class GrpcApi(Api):
    def __init__(self, address, *options, authority=None):
        options += (
            ("grpc.use_local_subchannel_pool", 1),
            ("grpc.initial_reconnect_backoff_ms", 100),
            ("grpc.max_reconnect_backoff_ms", 200),
        )
        self.channel = (
            grpc.aio.secure_channel(address, grpc.ssl_channel_credentials(authority), options)
            if authority
            else grpc.aio.insecure_channel(address, options)
        )
        self.stub = KosyakServiceStub(self.channel)

    async def close(self):
        await self.channel.close()

    async def call(self, request, token="", **headers):
        with _as_refused():
            return await self._start(request, token, headers, timeout=60)

    async def stream(self, request, token="", **headers):
        call = self._start(request, token, headers)
        try:
            with _as_refused():
                while (message := await call.read()) is not grpc.aio.EOF:
                    yield message
        finally:
            call.cancel()

    def _start(self, request, token, headers, **options):
        headers = {"authorization": f"Bearer {token}", **headers} if token else headers
        rpc = getattr(self.stub, method_of(request))
        return rpc(request, metadata=tuple(headers.items()), **options)


@contextmanager
def _as_refused():
    try:
        yield
    except grpc.aio.AioRpcError as error:
        raise refusal_in(error) from None


def refusal_in(error):
    trailers, info = dict(iter(error.trailing_metadata() or ())), None
    if details := trailers.get("grpc-status-details-bin"):
        info = error_details_pb2.ErrorInfo()
        assert status_pb2.Status.FromString(details).details[0].Unpack(info)
    return Refused(error.code().name, error.details(), trailers.get("kosyak-reason"), info)


@dataclass
class Game:
    """One game and its table's first tokens. Where `who` is a number, it is that seat."""

    api: Api
    id: str
    created: pb.CreateGameResponse

    @property
    def host(self):
        return self.created.host_token

    @property
    def spectator(self):
        return self.created.spectator_token

    def token(self, who):
        if who is None:
            return self.spectator
        return self.created.seat_tokens[who] if isinstance(who, int) else who

    def via(self, api):
        return Game(api, self.id, self.created)

    async def ask(self, method, who, **fields):
        request = getattr(pb, f"{method}Request")(game_id=self.id, **fields)
        return await self.api.call(request, self.token(who))

    async def view(self, who=None):
        return (await self.ask("GetGame", who)).game

    async def table(self, who=None):
        return await self.api.call(pb.GetTableRequest(table_id=self.id), self.token(who))

    async def change_seat(self, seat, who="", player_id="", idempotency_secret="", **player):
        request = pb.ChangeSeatRequest(
            table_id=self.id,
            seat=seat,
            player=player,
            player_id=player_id,
            idempotency_secret=idempotency_secret,
        )
        return await self.api.call(request, self.host if who == "" else self.token(who))

    async def events(self):
        return list((await self.ask("GetGame", None, after_sequence=0)).events)

    async def move(self, who, turn, move):
        request = codec.move_request(self.id, turn, Move(move))
        return (await self.api.call(request, self.token(who))).game

    async def play(self, moves):
        """Makes moves such as "7H 8S pass", each for the seat to move."""
        view = await self.view()
        for move in moves.split():
            view = await self.move(view.seat_to_move, view.turn, move)
        return view

    async def play_out(self):
        """Every seat makes its first legal move until the end."""
        view = await self.view()
        while not view.HasField("result"):
            seat = view.seat_to_move
            move = codec.legal_moves_from_wire(await self.view(seat))[0]
            view = await self.move(seat, view.turn, move)
        return view

    def stream(self, who=None, after=0):
        request = pb.StreamEventsRequest(game_id=self.id, after_sequence=after)
        return self.api.stream(request, self.token(who))

    async def wait_until(self, condition):
        async for message in self.stream():
            if message.HasField("game") and condition(message.game):
                return message.game
        raise AssertionError("the game ended first")

    async def wait_for_end(self):
        return await self.wait_until(lambda view: view.HasField("result"))

    async def next(self, who):
        return Game(self.api, (await self.ask("NextGame", who)).game.game_id, self.created)


def kinds(events):
    return [event.WhichOneof("kind") for event in events]


def moves_in(events):
    return [
        codec.play_from_wire(event.card_played) if event.HasField("card_played") else "pass"
        for event in events
        if event.WhichOneof("kind") in ("card_played", "pile_taken")
    ]


async def events_from(stream):
    return [event async for message in stream for event in message.events]


async def eventually(check):
    """Waits for an async condition. Only pytest's timeout ends a wait that is in vain."""
    while not (outcome := await check()):
        await asyncio.sleep(0.05)
    return outcome


def without_presence(view):
    """For comparing replicas, which learn a moment apart who is connected."""
    for seat in view.seats:
        seat.connected = False
    return view
