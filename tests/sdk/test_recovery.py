import asyncio
import socket
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import partial

import grpc
import pytest

from kosyak.bots import greedy
from kosyak.v1 import kosyak_pb2 as pb
from kosyak.v1 import kosyak_pb2_grpc
from kosyak_client import AsyncClient, Bot, Client, Link, Rules, Spectator, TryAgain
from kosyak_service.testing import running_server
from tests.harness.api import eventually
from tests.harness.probes import metric, until_metric

METRICS = ("--metrics", "127.0.0.1:0")


class Relay:
    """A TCP relay whose open connections can start to swallow what the server says."""

    def __init__(self, address):
        self._host, _, self._port = address.rpartition(":")
        self._era = 0

    def go_deaf(self):
        self._era += 1

    async def serve(self, from_client, to_client):
        from_server, to_server = await asyncio.open_connection(self._host, self._port)
        era = self._era

        async def pump(reader, writer, is_answer):
            with suppress(ConnectionError):
                while data := await reader.read(65536):
                    if not is_answer or era == self._era:
                        writer.write(data)
                    else:
                        self.swallowed(to_client)
            writer.close()

        await asyncio.gather(
            pump(from_client, to_server, False), pump(from_server, to_client, True)
        )

    def swallowed(self, to_client):
        pass


@asynccontextmanager
async def relayed(relay):
    listener = await asyncio.start_server(relay.serve, "127.0.0.1", 0)
    try:
        yield f"127.0.0.1:{listener.sockets[0].getsockname()[1]}"
    finally:
        listener.close()


async def test_a_bot_finishes_its_game_through_kills_and_is_asked_once_a_turn(connect, new_store):
    with running_server("--store", new_store("sqlite")) as server:
        client = connect(server.address)
        table = await client.create_game(["a", Bot("greedy")], seed="kills")
        asked, restarts, loop = [], [], asyncio.get_running_loop()

        def bot(view):
            asked.append(view.turn)
            if len(asked) in (2, 5):
                server.kill()
                restarts.append(
                    asyncio.run_coroutine_threadsafe(asyncio.to_thread(server.restart), loop)
                )
            return greedy(view)

        async def watch():
            return [event async for update in table.updates() for event in update.events]

        result, events = await asyncio.gather(table.seat(0).run(bot), watch())
        await asyncio.gather(*map(asyncio.wrap_future, restarts))
    assert result.winners and len(restarts) == 2
    assert asked == [event.turn for event in events if event.mover == "client"]
    assert [event.sequence for event in events] == list(range(1, len(events) + 1))


async def test_a_creation_whose_reply_is_lost_makes_one_game(connect):
    with running_server() as server:
        relay = Relay(server.address)
        relay.swallowed = lambda to_client: to_client.close()
        async with relayed(relay) as address:
            client = connect(address)
            first = await client.create_game(["a", "b"])
            relay.go_deaf()
            second = await client.create_game(["a", "b"])
            listed = [game.game_id async for game in client.list_games()]
        # In a thread, since the server's goodbye must pass through the relay.
        await asyncio.to_thread(server.stop)
    assert listed == [second.game_id, first.game_id]


@pytest.mark.slow
async def test_missing_heartbeats_are_noticed(connect):
    class Silent(kosyak_pb2_grpc.KosyakServiceServicer):
        """As a proxy before a frozen server is: the connection lives, and its streams do not."""

        async def StreamEvents(self, request, context):
            await asyncio.Event().wait()

        StreamSeats = StreamEvents

    proxy = grpc.aio.server(options=[("grpc.http2.max_ping_strikes", 0)])
    kosyak_pb2_grpc.add_KosyakServiceServicer_to_server(Silent(), proxy)
    address = f"127.0.0.1:{proxy.add_insecure_port('127.0.0.1:0')}"
    await proxy.start()
    one, other = connect(address, retry_for=0), connect(address, retry_for=0)
    followers = one.spectator("game", "token").wait(), other.seat("game", "token").run(greedy)
    errors = await asyncio.gather(*followers, return_exceptions=True)
    await proxy.stop(None)
    for error in errors:
        assert isinstance(error, TryAgain) and "stopped answering" in str(error)


async def test_a_move_that_gets_no_answer_is_sent_again(connect):
    heard, asked = [], []
    game = pb.Game(turn=1, viewer_seat=0, can_pass=True)

    class Forgetful(kosyak_pb2_grpc.KosyakServiceServicer):
        async def StreamSeats(self, requests, context):
            async for request in requests:
                for command in request.commands:
                    if command.HasField("move"):
                        heard.append(command.move.turn)
                    if len(heard) == 2:
                        game.result.winners[:] = [0]
                    if command.HasField("attach") or len(heard) == 2:
                        notice = pb.Notice(attachment=command.attachment, update={"game": game})
                        yield pb.StreamSeatsResponse(notices=[notice])

    server = grpc.aio.server()
    kosyak_pb2_grpc.add_KosyakServiceServicer_to_server(Forgetful(), server)
    address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    await server.start()
    seat = connect(address, timeout=0.5).seat("game", "token")
    result = await seat.run(lambda view: asked.append(view.turn) or "pass")
    await server.stop(None)
    assert (result.winners, heard, asked) == ((0,), [1, 1], [1])


async def test_a_wrong_address_fails_with_its_name(connect):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(TryAgain, match=address):
            await connect(address, timeout=0.2).create_game(["a", "b"])


async def test_streams_are_cancelled_on_break_and_on_an_exception():
    with running_server(*METRICS) as server, Client(server.address) as client:
        table = client.create_game(["a", "b"], dealer=1)
        for _ in table.updates():
            assert metric(server, "kosyak_open_streams") == 1
            break
        with pytest.raises(ZeroDivisionError):
            table.seat(0).run(lambda view: 1 / 0)
        await until_metric(server, "kosyak_open_streams", 0)

        async with AsyncClient(server.address) as async_client:
            seat = async_client.seat(table.seat(0).link)
            async for _ in seat.updates():
                break
            with pytest.raises(ZeroDivisionError):
                await seat.run(lambda view: 1 / 0)
            await until_metric(server, "kosyak_open_streams", 0)


async def test_many_seats_share_one_stream_and_one_seats_failure_is_its_own():
    with running_server(*METRICS) as server:
        async with AsyncClient(server.address) as client:
            tables = [
                await client.create_game(["a", "b"], rules=Rules(turn_limit=6), dealer=1)
                for _ in range(80)
            ]
            broken = await client.create_game(["a", "b"], dealer=1)
            runs = [table.seat(n).run(greedy) for table in tables for n in (0, 1)]
            failure, *results = await asyncio.gather(
                broken.seat(0).run(lambda view: 1 / 0), *runs, return_exceptions=True
            )
            assert isinstance(failure, ZeroDivisionError)
            assert all(result.winners for result in results)

            async def streams_counted():
                calls = partial(metric, server, "kosyak_calls_total", method="StreamSeats")
                return sum(calls(code=code) or 0 for code in ("OK", "CANCELLED"))

            assert await eventually(streams_counted) == 1


@pytest.mark.parametrize("transport", ["grpc", "web"])
async def test_a_follower_that_stops_reading_is_detached_and_later_misses_nothing(
    transport, caplog
):
    with (
        running_server(*METRICS, "--http", "127.0.0.1:0") as server,
        Client(server.address, retry_for=0) as client,
    ):
        hosts = [client.create_game(["a", "b"])]
        link = Link.parse(hosts[0].spectator().link)
        page = f"http://{server.http_address}/" if transport == "web" else None
        with Spectator.connect(str(replace(link, page=page)), retry_for=0) as spectator:
            updates = spectator.updates(follow_table=True)
            seen = [next(updates)]
            # Each game makes at least one update, and the SDK keeps 100 unread.
            for _ in range(101):
                hosts[-1].abort()
                hosts.append(hosts[-1].next_game())
            await until_metric(server, "kosyak_open_streams", 0)
            while seen[-1].view.game_id != hosts[-1].game_id:
                seen.append(next(updates))
        events = [(each.view.game_id, event.sequence) for each in seen for event in each.events]
        assert events == [
            (host.game_id, sequence)
            for host in hosts
            for sequence in range(1, host.view().sequence + 1)
        ]
    assert not caplog.records
