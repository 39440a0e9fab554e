"""The process: opens the store and the transports, and closes them on a signal."""

import asyncio
import gc
import os
import signal
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, suppress
from importlib.metadata import version
from typing import Protocol

import click

from kosyak.internal.errors import TryAgain
from kosyak_service._base.clock import Clock
from kosyak_service._base.settings import Address, Settings, StartupError
from kosyak_service._calls.service import Service
from kosyak_service._observe import logs, metrics, traces
from kosyak_service._observe.logs import logger
from kosyak_service._process.skipping_clock import SkippingClock
from kosyak_service._process.wiring import Wiring
from kosyak_service._transports.grpc import GrpcTransport
from kosyak_service._transports.grpc_probe import Probe
from kosyak_service._transports.metrics import MetricsTransport
from kosyak_service._transports.ports import listen_on, raise_file_limit
from kosyak_service._transports.tls import Certificate

# These add up to less than the 5 s in which the server promises to exit.
_GRACE_SECONDS = 2.5
_STORE_CLOSE_SECONDS = 1.0
_TRACE_FLUSH_SECONDS = 1.0


class Transport(Protocol):
    async def start(self) -> Address:
        """Returns where it listens, with the port that it got."""

    async def stop(self, grace: float) -> None:
        """Lets calls finish for `grace` seconds, then cuts them off."""


def run(settings: Settings, clock: Clock | None = None) -> None:
    raise_file_limit()
    with logs.writing(settings.log_level):
        traces.configure()
        if sys.platform == "win32":
            asyncio.run(_serve_until_signal(settings, clock or Clock()))
        else:
            import uvloop

            uvloop.run(_serve_until_signal(settings, clock or Clock()))
        traces.flush(_TRACE_FLUSH_SECONDS)


@asynccontextmanager
async def serving(
    settings: Settings, clock: Clock, reload_wanted: asyncio.Event | None = None
) -> AsyncIterator[dict[str, str]]:
    """Runs a server in this event loop. Gives the addresses that it listens on."""
    settings.check()
    _check_ports(settings)
    certificate = None
    if settings.tls_cert and settings.tls_key:
        certificate = Certificate(settings.tls_cert, settings.tls_key)
    probe = Probe()
    wiring = Wiring(settings, clock, probe)
    service = wiring.service
    grpc_transport = GrpcTransport(service, settings, certificate, probe)
    transports: dict[str, Transport] = {"grpc": grpc_transport}
    if settings.http:
        transports["http"] = _http_transport(service, settings, certificate)
    if settings.metrics:
        transports["metrics"] = MetricsTransport(settings.metrics)
    loop = asyncio.get_running_loop()
    metrics.TASKS.set_function(lambda: len(asyncio.all_tasks(loop)))
    async with AsyncExitStack() as stack:
        stack.push_async_callback(_close, wiring)
        stack.push_async_callback(_drain, wiring, transports)
        addresses = {"grpc": str(await grpc_transport.start())}
        try:
            await wiring.start()
        except TryAgain:
            raise StartupError("the store failed while the server was starting") from None
        grpc_transport.let_calls_in()
        for name in transports.keys() - addresses.keys():
            addresses[name] = str(await transports[name].start())
        reports: set[asyncio.Task[None]] = set()

        def report_health(healthy: bool) -> None:
            reports.add(task := asyncio.create_task(grpc_transport.set_health(healthy)))
            task.add_done_callback(reports.discard)

        wiring.store.health_changed.listen(report_health)
        await grpc_transport.set_health(wiring.store.healthy)
        if reload_wanted:
            reloading = _keep_reloading(reload_wanted, settings, wiring, certificate)
            stack.callback(asyncio.create_task(reloading).cancel)
        if isinstance(clock, SkippingClock):
            stack.enter_context(clock.driving(wiring))
        wiring.set_going()
        yield addresses


async def _keep_reloading(
    wanted: asyncio.Event, settings: Settings, wiring: Wiring, certificate: Certificate | None
) -> None:
    readers: dict[str, Callable[[], None]] = {}
    if settings.api_key_file:
        readers["API keys"] = lambda: wiring.access.use_keys(settings.read_api_keys())
    if certificate:
        readers["certificate"] = certificate.reload
    while await wanted.wait():
        wanted.clear()
        for what, read in readers.items():
            try:
                read()
                logger.info("reloaded", what=what)
            except StartupError as error:
                logger.error("not reloaded, so the old stays", what=what, cause=error.message)


async def _serve_until_signal(settings: Settings, clock: Clock) -> None:
    loop, signalled = asyncio.get_running_loop(), asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(signalled.set))
    reload_wanted, had_a_terminal = asyncio.Event(), os.isatty(2)

    def on_hangup(*_: object) -> None:
        has_lost_it = had_a_terminal and not os.isatty(2)
        loop.call_soon_threadsafe((signalled if has_lost_it else reload_wanted).set)

    if sys.platform != "win32":
        signal.signal(signal.SIGHUP, on_hangup)
    async with serving(settings, clock, reload_wanted) as addresses:
        # Garbage collection pauses every game. So it skips start-up's objects, takes the young
        # ones a few at a time, and goes through those of all open streams only rarely.
        gc.freeze()
        gc.set_threshold(2000, 1, 500)
        # While a thread writes a long record, each step of a move waits this long for the GIL.
        sys.setswitchinterval(0.001)
        logs.always(
            "listening",
            version=version("kosyak"),
            pid=os.getpid(),
            # Not the URL, which may hold a password.
            store="postgresql" if "://" in settings.store else settings.store,
            has_api_key=bool(settings.api_key or settings.api_key_file),
            **addresses,
        )
        if settings.open:
            scheme = "https" if settings.tls_cert else "http"
            url = f"{scheme}://{addresses['http']}/"
            logger.info("the table is ready", url=url)
            with suppress(OSError):
                click.launch(url)
        elif had_a_terminal and not settings.http:
            logger.info("for the browser table, add --http 127.0.0.1:8080 --open")
        await signalled.wait()
        logger.info("stopping")


async def _drain(wiring: Wiring, transports: dict[str, Transport]) -> None:
    await wiring.drain()
    await asyncio.gather(*(transport.stop(_GRACE_SECONDS) for transport in transports.values()))


async def _close(wiring: Wiring) -> None:
    # Whatever was answered is stored already, so a store that hangs can be left.
    with suppress(TimeoutError):
        async with asyncio.timeout(_STORE_CLOSE_SECONDS):
            await wiring.close()


def _http_transport(
    service: Service, settings: Settings, certificate: Certificate | None
) -> Transport:
    try:
        from kosyak_service._transports.http import HttpTransport
    except ModuleNotFoundError:
        raise StartupError("--http needs the web extra: install kosyak[web]") from None
    return HttpTransport(service, settings, certificate)


def _check_ports(settings: Settings) -> None:
    """Refuses a port that is taken, before the store is touched and with a clear message."""
    wanted = {"--listen": settings.listen, "--http": settings.http, "--metrics": settings.metrics}
    with ExitStack() as held:
        for flag, where in wanted.items():
            if where:
                held.enter_context(listen_on(where, flag))
