"""The process: opens the store and the doors, and closes them on a signal."""

import asyncio
import gc
import os
import signal
import sys
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, suppress
from importlib.metadata import version
from typing import Protocol

import click

from kosyak.internal.errors import TryAgain
from kosyak_service import _logs, _metrics, _traces
from kosyak_service._clock import Clock
from kosyak_service._grpc import GrpcDoor
from kosyak_service._logs import logger
from kosyak_service._misreadings import warnings_about
from kosyak_service._network.listener import Listener
from kosyak_service._network.metrics_door import MetricsDoor
from kosyak_service._network.tls import server_context
from kosyak_service._service import Service
from kosyak_service._settings import Address, Settings, StartupError

# Together under the 5 s in which the server promises to exit.
_GRACE_SECONDS = 2.5
_STORE_CLOSE_SECONDS = 1.0
_TRACE_FLUSH_SECONDS = 1.0


class Door(Protocol):
    async def start(self) -> Address:
        """Returns where it listens, with the port that it got."""

    async def stop(self, grace: float) -> None:
        """Lets calls finish for `grace` seconds, then cuts them off."""


def run(settings: Settings) -> None:
    _raise_file_limit()
    _grow_file_table(2 * settings.max_connections)
    _logs.configure(settings.log_level)
    _traces.configure()
    if sys.platform == "win32":
        asyncio.run(_serve_until_signal(settings))
    else:
        import uvloop

        uvloop.run(_serve_until_signal(settings))
    _traces.flush(_TRACE_FLUSH_SECONDS)


@asynccontextmanager
async def serving(settings: Settings, clock: Clock) -> AsyncIterator[dict[str, str]]:
    """Runs a server in this event loop. Gives the addresses that it listens on."""
    settings.check()
    for warning in warnings_about(settings):
        logger.warning(warning)
    _check_ports_and_certificate(settings)
    service = Service(settings, clock)
    doors: dict[str, Door] = {"grpc": (grpc_door := GrpcDoor(service, settings, clock))}
    if settings.http:
        doors["http"] = _web_door(service, settings)
    if settings.metrics:
        doors["metrics"] = MetricsDoor(settings)
    loop = asyncio.get_running_loop()
    _metrics.TASKS.set_function(lambda: len(asyncio.all_tasks(loop)))
    async with AsyncExitStack() as stack:
        stack.push_async_callback(_close, service)
        stack.push_async_callback(_drain, service, doors)
        try:
            await service.start()
        except TryAgain:
            raise StartupError("the store failed while the server was starting") from None
        addresses = {name: str(await door.start()) for name, door in doors.items()}
        reports: set[asyncio.Task[None]] = set()

        def report_health(healthy: bool) -> None:
            reports.add(task := asyncio.create_task(grpc_door.set_health(healthy)))
            task.add_done_callback(reports.discard)

        service.store.health_changed.listen(report_health)
        report_health(service.store.healthy)
        yield addresses


async def _serve_until_signal(settings: Settings) -> None:
    loop, signalled = asyncio.get_running_loop(), asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(signalled.set))
    async with serving(settings, Clock()) as addresses:
        # The collector stops every game. So it leaves start-up's objects alone, takes the young
        # ones a few at a time, and goes through those of all open streams only rarely.
        gc.freeze()
        gc.set_threshold(2000, 1, 500)
        # A move takes the GIL dozens of times. Beside a long export, each would wait for 5 ms.
        sys.setswitchinterval(0.0005)
        _logs.always("listening", version=version("kosyak"), pid=os.getpid(), **addresses)
        if settings.open:
            scheme = "https" if settings.tls_cert else "http"
            url = f"{scheme}://{addresses['http']}/"
            logger.info("the table is ready", url=url)
            with suppress(OSError):
                click.launch(url)
        await signalled.wait()
        logger.info("stopping")


async def _drain(service: Service, doors: dict[str, Door]) -> None:
    await service.drain()
    await asyncio.gather(*(door.stop(_GRACE_SECONDS) for door in doors.values()))


async def _close(service: Service) -> None:
    # Whatever was answered is stored already, so a store that hangs can be left.
    with suppress(TimeoutError):
        await asyncio.wait_for(service.close(), _STORE_CLOSE_SECONDS)


def _web_door(service: Service, settings: Settings) -> Door:
    try:
        from kosyak_service._web import WebDoor
    except ModuleNotFoundError:
        raise StartupError("--http needs the web extra: install kosyak[web]") from None
    return WebDoor(service, settings)


def _check_ports_and_certificate(settings: Settings) -> None:
    """Before the store is touched, and before gRPC prints lines of its own about them."""
    wanted = {"--listen": settings.listen, "--http": settings.http, "--metrics": settings.metrics}
    with ExitStack() as held:
        for flag, where in wanted.items():
            if where:
                held.enter_context(Listener.open(where, flag).listening)
    server_context(settings)


def _raise_file_limit() -> None:
    """Each connection takes a descriptor, and the usual soft limit is 1,024."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        # macOS reports no hard limit, but refuses more than a limit of its own.
        for wanted in (hard, 2**20, 2**16, 24_576, 10_240):
            with suppress(ValueError, OSError):
                if wanted == hard or wanted > soft:
                    resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
                    return


def _grow_file_table(files: int) -> None:
    """Linux would double it on demand, which stops a process with threads for tens of ms."""
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):
            os.close(fcntl.fcntl(2, fcntl.F_DUPFD, min(files, os.sysconf("SC_OPEN_MAX") - 1)))
