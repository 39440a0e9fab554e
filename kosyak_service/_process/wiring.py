"""All of the server but its transports, put together."""

from contextlib import suppress
from functools import partial

from kosyak.internal.errors import TryAgain
from kosyak_service._base.clock import SECOND, Clock
from kosyak_service._base.settings import Settings
from kosyak_service._calls.access import Access
from kosyak_service._calls.bots import BotCalls
from kosyak_service._calls.erasing import Eraser
from kosyak_service._calls.games import GameCalls
from kosyak_service._calls.limits import GameLimits, StreamLimits
from kosyak_service._calls.listing import ListingCalls
from kosyak_service._calls.play import PlayCalls
from kosyak_service._calls.players import PlayerCalls
from kosyak_service._calls.presence import Presence
from kosyak_service._calls.seating import SeatingCalls
from kosyak_service._calls.service import Service, Streaming, Unary
from kosyak_service._calls.streams.events import EventStreams
from kosyak_service._calls.streams.results import ResultStreams
from kosyak_service._calls.streams.seats import SeatStreams
from kosyak_service._calls.streams.waker import Audience, Wakers
from kosyak_service._calls.tables import Tables
from kosyak_service._calls.waiting import WaitingGames
from kosyak_service._observe import metrics
from kosyak_service._scheduler.bots import Bots
from kosyak_service._scheduler.connections import Connections
from kosyak_service._scheduler.housekeeping import Housekeeping
from kosyak_service._scheduler.tasks import Tasks
from kosyak_service._scheduler.timekeeper import Door, Timekeeper
from kosyak_service._scheduler.timers import Timers
from kosyak_service._store.cache import TableCache
from kosyak_service._store.change_feed import ChangeFeed
from kosyak_service._store.clocks import Clocks
from kosyak_service._store.erasure import Erasure
from kosyak_service._store.heartbeat import Heartbeat
from kosyak_service._store.lanes import Lane
from kosyak_service._store.queries import Queries
from kosyak_service._store.store import Store
from kosyak_service._store.writer import Writer


class Wiring:
    _has_started = False

    def __init__(self, settings: Settings, clock: Clock) -> None:
        self.store = store = Store(settings.store, settings.store_direct)
        self._change_feed = change_feed = ChangeFeed(store)
        clocks = Clocks(clock, lane := Lane())
        self._writer = writer = Writer(store, lane, clocks, change_feed, clock)
        self._heartbeat = Heartbeat(store, writer, clocks, clock)
        self._cache = cache = TableCache(store, change_feed, settings.cached_games)
        queries, erasure = Queries(store, writer, clocks), Erasure(store, clock)

        self.access = access = Access(settings, clock)
        presence = Presence(clocks, clock, is_shared=store.shared)
        presence.changed.listen(cache.retell)
        tables = Tables(cache, writer, access, GameLimits(settings, clock), presence, clocks, clock)
        eraser = Eraser(store, erasure, tables)

        self._bots = bots = Bots(settings)
        self._tasks = tasks = Tasks(clock)
        self._timekeeper = timekeeper = Timekeeper(store, self._heartbeat, clocks, cache, clock)
        self._timers = Timers(
            tables, cache, queries, presence, timekeeper, clocks, bots, tasks, settings, clock
        )
        self._housekeeping = Housekeeping(eraser, erasure, queries, settings, clock)
        self._connections = Connections(tables, cache, presence, tasks) if store.shared else None

        self._wakers = wakers = Wakers(settings.heartbeat / SECOND)
        limits = StreamLimits(settings)
        play = PlayCalls(tables, presence)
        games = GameCalls(tables, eraser, access, bots.names, clock)
        seating, listing = SeatingCalls(tables, bots.names), ListingCalls(queries, access)
        players = PlayerCalls(tables, eraser, queries, access)
        streams = EventStreams(tables, cache, access, presence, clocks, limits, wakers)
        results = ResultStreams(queries, access, Audience(change_feed.result_added, wakers, limits))
        waiting = WaitingGames(queries, access, Audience(change_feed.turn_may_wait, wakers, limits))
        seats = SeatStreams(streams, play, access)
        unary: dict[str, Unary] = {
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
            "StopClock": games.stop_clock,
            "ReplaceToken": seating.replace_token,
            "AcceptInvitation": seating.accept_invitation,
            "IssueToken": access.issue_token,
            "ListGames": listing.list_games,
            "PollWaitingGames": waiting.poll,
            "ForgetPlayer": players.forget_player,
            "ListBots": BotCalls(bots.names).list_bots,
        }
        streaming: dict[str, Streaming] = {
            "StreamEvents": streams.stream_events,
            "StreamResults": results.stream_results,
            "StreamSeats": lambda requests, _: seats.stream_seats(requests),
        }
        self.service = Service(settings, store, access, wakers, unary, streaming)

    async def start(self) -> None:
        await self._bots.start()
        await self._heartbeat.start(self._change_feed.hear)
        self._has_started = True

    def set_going(self, door: Door) -> None:
        """Starts the clocks and the bots, once moves can come in."""
        tasks = self._tasks
        self._timekeeper.start(tasks, door)
        tasks.spawn(metrics.watch_the_loop)
        tasks.each_second(self._timers.sweep)
        tasks.each_second(self._housekeeping.tidy)
        if self._connections:
            tasks.keep_up(self._connections.retry)
            tasks.spawn(partial(self._cache.keep_watch, self._wakers.interval))

    async def drain(self) -> None:
        """Ends streams and refuses new calls. Calls under way finish."""
        self._wakers.stop()
        await self._tasks.stop()
        self._timers.close()
        self._bots.close()

    async def close(self) -> None:
        await self._writer.finish()
        if self._has_started:
            with suppress(TryAgain):
                await self._heartbeat.stop()
        await self.store.close()
