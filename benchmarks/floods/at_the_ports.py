"""Floods that need no token: they load the transports."""

import asyncio
from contextlib import suppress

from benchmarks.floods.harness import FLOOD_SECONDS, Target, flood
from benchmarks.players import channel_to

_POST = (
    b"POST /kosyak.v1.KosyakService/Play HTTP/1.1\r\n"
    b"host: localhost\r\ncontent-type: application/json\r\n"
)
_FEW_CALLS = "--max-calls-per-connection", "32"


async def _write(address: str, data: bytes, times: int = 1, then_wait: float = 0) -> None:
    """On a connection of its own, from which it never reads."""
    host, _, port = address.rpartition(":")
    with suppress(ConnectionError):
        _, writer = await asyncio.open_connection(host, int(port))
        try:
            writer.transport.pause_reading()  # type: ignore[attr-defined]
            for _ in range(times):
                writer.write(data)
                await writer.drain()
            await asyncio.sleep(then_wait)
        finally:
            writer.transport.abort()


async def _calls_with_no_token(target: Target, calls: int, size: int) -> None:
    async with channel_to(target.address, target.authority) as channel:
        play, request = channel.unary_unary("/kosyak.v1.KosyakService/Play"), bytes(size)
        await asyncio.gather(*(play(request) for _ in range(calls)), return_exceptions=True)


@flood("Web requests whose answers are never read")
async def _unread_answers(target: Target) -> None:
    await _write(target.http_address, (_POST + b"content-length: 2\r\n\r\n{}") * 1000, times=10**4)


@flood("50 MB headers")
async def _huge_header(target: Target) -> None:
    await _write(target.http_address, _POST + b"padding: " + b"x" * 50_000_000 + b"\r\n\r\n")


async def _crowd(address: str, data: bytes) -> None:
    """They all come at once, and all leave at once."""
    await asyncio.gather(*(_write(address, data, then_wait=FLOOD_SECONDS) for _ in range(2000)))


@flood("2,000 silent web connections")
async def _silent_web(target: Target) -> None:
    await _crowd(target.http_address, b"")


@flood("2,000 silent gRPC connections")
async def _silent_grpc(target: Target) -> None:
    await _crowd(target.address, b"")


@flood("Both of those at once")
async def _silent_both(target: Target) -> None:
    await asyncio.gather(_silent_web(target), _silent_grpc(target))


@flood("2,000 half-sent web requests of 250 kB")
async def _half_sent(target: Target) -> None:
    await _crowd(target.http_address, _POST + b"content-length: 260000\r\n\r\n" + b" " * 250_000)


@flood("120 gRPC requests of 8 MB at once")
async def _oversized(target: Target) -> None:
    await _calls_with_no_token(target, 120, 8_000_000)


@flood("2,000 `Play` calls of 250 kB at once")
@flood("2,000 `Play` calls of 250 kB at once, 32 a connection", *_FEW_CALLS)
@flood("2,000 `Play` calls of 250 kB at once, through HAProxy", is_proxied=True)
async def _large(target: Target) -> None:
    await _calls_with_no_token(target, 2000, 250_000)


@flood("20,000 empty `Play` calls at once")
@flood("20,000 empty `Play` calls at once, 32 a connection", *_FEW_CALLS)
@flood("20,000 empty `Play` calls at once, through HAProxy", is_proxied=True)
async def _many(target: Target) -> None:
    await _calls_with_no_token(target, 20_000, 0)
