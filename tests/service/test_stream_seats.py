"""StreamSeats, as a raw client has it."""

import asyncio
from contextlib import asynccontextmanager

import grpc
import pytest

from kosyak.internal import codec
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service.testing import running_server
from tests.harness.api import API_KEY, GrpcApi, kinds, moves_in, refusal_in
from tests.harness.clock import ManualClock
from tests.harness.probes import metric, until_metric
from tests.harness.servers import STORES, server_in_this_process


@pytest.fixture(scope="module", params=STORES)
async def api(request, new_store):
    flags = ("--store", new_store(request.param), "--max-streams-per-token", "2")
    with running_server(*flags) as server:
        async with GrpcApi(server.address) as api:
            yield api
    assert '"level": "error"' not in server.log


class Seats:
    def __init__(self, call):
        self.call, self.unread = call, []

    async def send(self, *commands):
        await self.call.write(pb.StreamSeatsRequest(commands=commands))

    async def next(self, attachment, kind):
        while True:
            for notice in self.unread:
                if notice.attachment == attachment and notice.HasField(kind):
                    self.unread.remove(notice)
                    return getattr(notice, kind)
            self.unread += (await self.call.read()).notices


@asynccontextmanager
async def seats_on(api):
    call = api.stub.StreamSeats()
    try:
        yield Seats(call)
    finally:
        call.cancel()


def attach(number, game, who, after=0):
    fields = {"game_id": game.id, "token": game.token(who), "after_sequence": after}
    return pb.Command(attachment=number, attach=fields)


def move(number, turn, text):
    kind = {"take_pile": {}} if text == "pass" else {"play": codec.WIRE_PLAYS[text]}
    return pb.Command(attachment=number, move={"turn": turn, **kind})


async def test_the_key_attaches_for_a_player():
    async with server_in_this_process("memory", "grpc", ManualClock()) as api:
        game = await api.create("2C 7S", "8S 9S", host_data={"player_ids": ["a/1", "b"]})
        async with seats_on(api) as seats:
            await seats.send(attach(0, game, f"{API_KEY}/a%2F1"), attach(1, game, f"{API_KEY}/c"))
            assert (await seats.next(0, "update")).game == await game.view(0)
            assert (await seats.next(1, "ended")).refusal.reason == "NOT_ALLOWED"
            await seats.send(move(0, 1, "7S"))
            assert await seats.next(0, "answer") == pb.Answer(turn=1)


async def test_a_message_of_nothing_but_empty_commands_is_refused(api):
    async with seats_on(api) as seats:
        await seats.send(*[pb.Command()] * 20_001)
        with pytest.raises(grpc.aio.AioRpcError) as caught:
            await seats.next(0, "answer")
    assert refusal_in(caught.value).reason == "INVALID_REQUEST"


async def test_a_game_is_played_and_the_stream_ends_after_it(api):
    game = await api.create("2C JOKER", "8S QD")
    async with seats_on(api) as seats:
        await seats.send(attach(0, game, 0), attach(1, game, 1), attach(9, game, None, after=1))
        for turn, text in enumerate(["2C", "pass", "JOKER=9"], 1):
            await seats.send(move(1 - turn % 2, turn, text))
            assert await seats.next(1 - turn % 2, "answer") == pb.Answer(turn=turn)
        await seats.call.done_writing()
        while (message := await seats.call.read()) is not grpc.aio.EOF:
            seats.unread += message.notices
    for number, who, after in [(0, 0, 0), (1, 1, 0), (9, None, 1)]:
        *updates, last = [notice for notice in seats.unread if notice.attachment == number]
        assert [e for n in updates for e in n.update.events] == (await game.events())[after:]
        assert updates[-1].update.game == await game.view(who)
        assert last == pb.Notice(attachment=number, ended={})


async def test_one_seats_error_ends_nothing_else(api):
    game = await api.create("2C 7S", "8S 9H")
    async with seats_on(api) as seats:
        await seats.send(attach(1, game, 0), attach(2, game, 1), attach(3, game, None))
        await seats.send(attach(4, game, 1))
        await seats.next(4, "update")
        for command, reason in [
            (attach(5, game, "wrong"), "BAD_TOKEN"),
            (attach(5, game, 0, after=7), "BAD_CURSOR"),
            (attach(5, game, 1), "LIMIT_REACHED"),
            (pb.Command(attachment=5, attach={"game_id": "none"}), "GAME_NOT_FOUND"),
            (pb.Command(attachment=4, detach={}), ""),
        ]:
            await seats.send(command)
            assert (await seats.next(command.attachment, "ended")).refusal.reason == reason
        for command, reason in [
            (move(1, 1, "pass"), "MUST_PLAY"),
            (move(1, 1, "AS"), "CARD_NOT_IN_HAND"),
            (move(1, 2, "7S"), "STALE_TURN"),
            (move(2, 1, "8S"), "NOT_YOUR_TURN"),
            (move(3, 1, "7S"), "NOT_ALLOWED"),
            (move(1, 0, "7S"), "INVALID_REQUEST"),
            (move(5, 1, "7S"), "GAME_NOT_FOUND"),
            (move(6, 1, "7S"), "INVALID_REQUEST"),
            (attach(1, game, 0), "INVALID_REQUEST"),
            (pb.Command(attachment=1, move={"turn": 1}), "INVALID_REQUEST"),
            (pb.Command(attachment=1), "INVALID_REQUEST"),
        ]:
            await seats.send(command)
            answer = await seats.next(command.attachment, "answer")
            assert (answer.turn, answer.refusal.reason) == (command.move.turn, reason)

        await game.ask("ReplaceToken", game.host, seat=1)
        assert (await seats.next(2, "ended")).refusal.reason == "BAD_TOKEN"
        await seats.send(*[move(1, 1, "7S")] * 4)
        assert [await seats.next(1, "answer") for _ in range(4)] == [pb.Answer(turn=1)] * 4
    assert kinds(await game.events()) == ["game_started", "token_replaced", "card_played"]


async def test_a_flood_of_commands_is_answered_in_full(api):
    game = await api.create("2C 7S", "8S 9H")
    async with seats_on(api) as seats:
        await seats.send(attach(1, game, 0), *[move(1, 1, "7S")] * 3000)
        answers = []
        while len(answers) < 3000:
            answers += [n.answer for n in (await seats.call.read()).notices if n.HasField("answer")]
    assert answers == [pb.Answer(turn=1)] * 3000
    assert moves_in(await game.events()) == ["7S"]


async def test_heartbeats_cleanup_and_the_servers_stop():
    with running_server("--heartbeat", "20ms", "--metrics", "127.0.0.1:0") as server:
        async with GrpcApi(server.address) as api:
            game = await api.create()
            async with seats_on(api) as seats:
                assert await seats.call.read() == pb.StreamSeatsResponse()
                await seats.send(attach(1, game, 0), attach(2, game, 1))
                await seats.next(1, "update"), await seats.next(2, "update")
                assert metric(server, "kosyak_open_streams") == 2
            await until_metric(server, "kosyak_open_streams", 0)

            async with seats_on(api) as seats:
                await seats.call.read()
                assert await asyncio.to_thread(server.stop) == 0
                with pytest.raises(grpc.aio.AioRpcError) as caught:
                    await seats.next(1, "update")
    assert refusal_in(caught.value).reason == "TRY_AGAIN"
    assert '"level": "error"' not in server.log


async def test_a_games_last_move_can_be_retried_on_a_new_stream(api):
    game = await api.create("7S", "8S")
    await game.play("7S")
    async with seats_on(api) as seats:
        await seats.send(attach(1, game, 0))
        await seats.next(1, "ended")
        await seats.send(move(1, 1, "7S"))
        assert await seats.next(1, "answer") == pb.Answer(turn=1)


@pytest.mark.slow
async def test_a_stream_with_no_attachment_is_ended():
    server = server_in_this_process("memory", "grpc", None, "--heartbeat", "1s")
    async with server as api, seats_on(api) as seats:
        with pytest.raises(grpc.aio.AioRpcError, match="no attachment"):
            await seats.next(1, "update")
