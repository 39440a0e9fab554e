"""The service without a transport: requests in and replies out, both as protobuf bytes."""

from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from contextlib import aclosing
from functools import partial
from typing import Any, NamedTuple

from google.protobuf.message import DecodeError, Message

from kosyak.internal.errors import InvalidRequest, KosyakError, LimitReached
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service import _metrics
from kosyak_service._calls.access import Access
from kosyak_service._calls.bots import BotCalls
from kosyak_service._calls.games import GameCalls
from kosyak_service._calls.listing import ListingCalls
from kosyak_service._calls.play import PlayCalls
from kosyak_service._calls.players import PlayerCalls
from kosyak_service._calls.seating import SeatingCalls
from kosyak_service._clock import SECOND, Clock
from kosyak_service._limits import GameLimits, StreamLimits
from kosyak_service._logs import traceparent
from kosyak_service._observation import Report
from kosyak_service._scheduler.bots import Bots
from kosyak_service._scheduler.housekeeping import Housekeeping
from kosyak_service._scheduler.tasks import Tasks
from kosyak_service._scheduler.timers import Timers
from kosyak_service._settings import Settings
from kosyak_service._store.archive import Archive
from kosyak_service._store.cache import TableCache
from kosyak_service._store.catalog import Catalog
from kosyak_service._store.store import Store
from kosyak_service._store.tables import Tables
from kosyak_service._streams.events import EventStreams
from kosyak_service._streams.pulse import Audience, Pulses, stopping
from kosyak_service._streams.results import ResultStreams
from kosyak_service._streams.seats import SeatStreams
from kosyak_service._streams.waiting import WaitingGames
from kosyak_service._table.keys import Credential

METHODS = pb.DESCRIPTOR.services_by_name["KosyakService"].methods_by_name
"""The contract's methods, from which each door builds its routes."""

# A request stays in memory for as long as its stream does.
_LARGEST_STREAM_REQUEST = 65_536
_REQUESTS: dict[str, type[Message]] = {name: getattr(pb, f"{name}Request") for name in METHODS}


class Caller(NamedTuple):
    """Two of a call's headers, as they came, and where it came from."""

    authorization: str = ""
    traceparent: str = ""
    address: Callable[[], str] = str
    """A function, since few calls need it."""


class Service:
    """Calls raise only `KosyakError`."""

    def __init__(self, settings: Settings, clock: Clock) -> None:
        self._most_bytes = settings.max_message_bytes
        self._logs_calls = settings.log_level == "debug"
        self.store = store = Store(settings.store, clock)
        self._access = access = Access(settings)
        self._pulses = pulses = Pulses(settings.heartbeat / SECOND)
        limits = StreamLimits(settings)
        cache, catalog = TableCache(store, settings.cached_games), Catalog(store)
        tables = Tables(store, cache, GameLimits(settings, clock), clock)
        archive = Archive(store, tables, clock)
        self._bots = bots = Bots(settings)
        play, games = PlayCalls(tables), GameCalls(tables, archive, access, bots.names, clock)
        seating, listing = SeatingCalls(tables, bots.names), ListingCalls(catalog, access)
        players = PlayerCalls(tables, archive, catalog, access)
        streams = EventStreams(tables, cache, limits, pulses)
        results = ResultStreams(catalog, access, Audience(store.result_added, pulses, limits))
        waiting = WaitingGames(catalog, access, Audience(store.turn_may_wait, pulses, limits))
        seats = SeatStreams(streams, play, access)
        self._cache = cache
        self._tasks = Tasks(clock)
        self._timers = Timers(tables, store, bots, self._tasks, settings, clock)
        self._housekeeping = Housekeeping(archive, catalog, settings, clock)
        self._unary: dict[str, Callable[[Any, Credential], Awaitable[bytes]]] = {
            "CreateGame": games.create_game,
            "GetGame": play.get_game,
            "GetTable": play.get_table,
            "ChangeSeat": seating.change_seat,
            "Play": play.play,
            "Pass": play.pass_,
            "Resign": play.resign,
            "AbortGame": games.abort_game,
            "NextGame": games.next_game,
            "ExportGame": games.export_game,
            "DeleteGame": games.delete_game,
            "StartClock": games.start_clock,
            "ReplaceToken": seating.replace_token,
            "AcceptInvitation": seating.accept_invitation,
            "ListGames": listing.list_games,
            "PollWaitingGames": waiting.poll,
            "ForgetPlayer": players.forget_player,
            "ListBots": BotCalls(bots.names).list_bots,
        }
        self._streaming: dict[str, Callable[[Any, Credential], AsyncGenerator[bytes, None]]] = {
            "StreamEvents": streams.stream_events,
            "StreamResults": results.stream_results,
            "StreamSeats": lambda requests, _: seats.stream_seats(requests),
        }

    @property
    def is_serving(self) -> bool:
        return self.store.healthy and not self._pulses.stopped

    async def start(self) -> None:
        await self._bots.start()
        await self.store.open()
        self._tasks.spawn(_metrics.watch_the_loop)
        self._tasks.each_second(self._timers.sweep)
        self._tasks.each_second(self._housekeeping.tidy)
        if self.store.shared:
            self._tasks.spawn(partial(self._cache.keep_watch, self._pulses.interval))

    async def drain(self) -> None:
        """Ends streams and refuses new calls. Calls under way finish."""
        self._pulses.stop()
        await self._tasks.stop()
        self._timers.close()
        self._bots.close()

    async def close(self) -> None:
        await self.store.close()

    async def call(self, method: str, request: bytes, caller: Caller) -> bytes:
        report = _begin(method, caller)
        try:
            report.caller = self._admit(caller)
            report.request = self._parse(method, request)
            reply = await self._unary[method](report.request, report.caller)
            report.succeeded()
            return reply
        except Exception as error:
            raise report.refused(error) from None
        finally:
            report.finish(is_timed=True, is_logged=self._logs_calls)

    async def stream(
        self, method: str, request: bytes | AsyncIterator[bytes], caller: Caller
    ) -> AsyncGenerator[bytes, None]:
        """The door must close it, with `aclosing`, also when the caller goes away."""
        report = _begin(method, caller)
        try:
            credential = self._admit(caller)
            report.request = parsed = (
                self._parse(method, request)
                if isinstance(request, bytes)
                else (self._parse(method, each) async for each in request)
            )
            if isinstance(request, bytes) and len(request) > _LARGEST_STREAM_REQUEST:
                raise InvalidRequest(f"the request is far too long for a {method}Request")
            async with aclosing(self._streaming[method](parsed, credential)) as messages:
                async for message in messages:
                    yield message
            report.succeeded()
        except Exception as error:
            raise report.refused(error) from None
        finally:
            report.finish(is_timed=False, is_logged=self._logs_calls)

    def too_large(self) -> KosyakError:
        return LimitReached(
            f"the request is over the limit of {self._most_bytes} bytes (--max-message-bytes)"
        )

    def _admit(self, caller: Caller) -> Credential:
        if self._pulses.stopped:
            raise stopping()
        scheme, _, token = caller.authorization.partition(" ")
        return self._access.identify(
            token.strip() if scheme.lower() == "bearer" else "", caller.address
        )

    def _parse(self, method: str, request: bytes) -> Message:
        if len(request) > self._most_bytes:
            raise self.too_large()
        try:
            return _REQUESTS[method].FromString(request)
        except (DecodeError, UnicodeDecodeError):
            raise InvalidRequest(f"the request is not a valid {method}Request") from None


def _begin(method: str, caller: Caller) -> Report:
    if caller.traceparent or traceparent.get():
        traceparent.set(caller.traceparent)
    return Report(method)
