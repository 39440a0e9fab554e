"""All of the server but its transports, put together."""

from contextlib import suppress
from functools import partial

from kosyak.internal.errors import TryAgain
from kosyak_service._base.clock import SECOND, Clock
from kosyak_service._base.settings import Settings
from kosyak_service._calls.access import Access
from kosyak_service._calls.bots import BotCalls
from kosyak_service._calls.commits import Commits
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
from kosyak_service._calls.streams.seats import stream_seats
from kosyak_service._calls.streams.waker import Audience, Wakers
from kosyak_service._calls.tables import Tables
from kosyak_service._calls.waiting import WaitingGames
from kosyak_service._scheduler.bot_turns import BotTurns
from kosyak_service._scheduler.bots import Bots
from kosyak_service._scheduler.connections import Connections
from kosyak_service._scheduler.housekeeping import Housekeeping
from kosyak_service._scheduler.refresher import Refresher
from kosyak_service._scheduler.scheduler import Scheduler
from kosyak_service._scheduler.tasks import Tasks
from kosyak_service._store.cache import TableCache
from kosyak_service._store.change_feed import ChangeFeed
from kosyak_service._store.erasure import Erasure
from kosyak_service._store.heartbeat import Heartbeat
from kosyak_service._store.loading import Loader
from kosyak_service._store.queries import Queries
from kosyak_service._store.revocations import Revocations
from kosyak_service._store.store import Store
from kosyak_service._store.writer import Writer
from kosyak_service._transports.grpc_probe import Probe


class Wiring:
    _has_started = False

    def __init__(self, settings: Settings, clock: Clock, probe: Probe) -> None:
        self.store = store = Store(settings.store, settings.store_direct)
        self._change_feed = change_feed = ChangeFeed(store)
        self._writer = writer = Writer(store, change_feed, clock)
        loader = Loader(store, clock)
        self._revocations = revocations = Revocations(store)
        heartbeat = Heartbeat(store, writer, loader, revocations, clock, probe.are_calls_held_up)
        self.heartbeat = heartbeat
        self._cache = cache = TableCache(store, loader, change_feed, settings.cached_games)
        queries = Queries(store, writer, heartbeat)

        self.access = access = Access(settings, revocations, heartbeat, clock)
        presence = Presence(heartbeat, clock, is_shared=store.shared)
        presence.changed.listen(cache.wake_watchers)
        commits = Commits(cache, writer, GameLimits(settings, clock))
        self.tables = tables = Tables(cache, commits, access, presence, heartbeat, clock)
        eraser = Eraser(Erasure(store, clock), commits, access, clock, is_shared=store.shared)

        self._bots = bots = Bots(settings)
        self.tasks = tasks = Tasks(clock)
        idle = settings.idle_timeout
        bot_turns = BotTurns(tables, bots, heartbeat, tasks, clock, idle, is_shared=store.shared)
        self.scheduler = Scheduler(tables, cache, queries, heartbeat, bot_turns, tasks, clock, idle)
        self.housekeeping = Housekeeping(eraser, queries, settings, clock)
        self._connections = Connections(tables, cache, presence, tasks) if store.shared else None

        self._wakers = wakers = Wakers(settings.heartbeat / SECOND)
        limits = StreamLimits(settings)
        play = PlayCalls(tables, presence)
        games = GameCalls(tables, eraser, access, bots.names, clock)
        seating, listing = SeatingCalls(tables, bots.names), ListingCalls(queries, access)
        players = PlayerCalls(tables, eraser, queries, access)
        streams = EventStreams(tables, cache, access, presence, heartbeat, limits, wakers)
        audience = Audience(change_feed.news, wakers, limits)
        results = ResultStreams(queries, access, audience)
        waiting = WaitingGames(queries, access, audience)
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
            "RevokeTokens": players.revoke_tokens,
            "ListGames": listing.list_games,
            "PollWaitingGames": waiting.poll,
            "ForgetPlayer": players.forget_player,
            "ListBots": BotCalls(bots.names).list_bots,
        }
        streaming: dict[str, Streaming] = {
            "StreamEvents": streams.stream_events,
            "StreamResults": results.stream_results,
            "StreamSeats": partial(stream_seats, streams),
        }
        self.service = Service(settings, store, access, wakers, unary, streaming)

    async def start(self) -> None:
        await self._bots.start()
        await self.store.open(self._change_feed.hear)
        await self._revocations.load()
        await self.heartbeat.beat()
        self._has_started = True

    def set_going(self) -> None:
        """Starts the clocks and the bots, once moves can come in."""
        tasks = self.tasks
        tasks.every(1, self.heartbeat.beat)
        tasks.spawn(self.heartbeat.watch_the_loop)
        tasks.every(1, Refresher(self._cache, self.heartbeat).refresh)
        tasks.every(1, self.scheduler.sweep)
        tasks.every(1, self.housekeeping.tidy)
        if self._connections:
            tasks.every(1, self._connections.retry)
            tasks.every(self._wakers.interval / 2, self._cache.check_watched)

    async def drain(self) -> None:
        """Ends streams and refuses new calls. Calls under way finish."""
        self._wakers.stop()
        await self.tasks.stop()
        self.scheduler.close()
        self._bots.close()

    async def close(self) -> None:
        await self._writer.finish()
        if self._has_started:
            with suppress(TryAgain):
                await self.heartbeat.stop()
        await self.store.close()
