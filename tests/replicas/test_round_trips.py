"""What a move costs when the database is some way off."""

from contextlib import aclosing
from uuid import uuid4

from kosyak.internal import codec
from tests.harness.clock import ManualClock
from tests.harness.cluster import running_cluster
from tests.harness.servers import server_in_this_process
from tests.harness.stores import query


async def test_a_move_takes_one_round_trip_and_reaches_another_replica_within_four(postgres):
    async with running_cluster(postgres) as cluster:
        here, there = cluster.replicas
        here.proxy.is_recording = there.proxy.is_recording = True
        game, stored, streamed = await here.patient.create(seed="round trips"), [], []
        async with aclosing(game.via(there.patient).stream()) as stream:
            view = (await anext(stream)).game
            while view.turn < 16:
                seat, turn = view.seat_to_move, view.turn
                move = codec.legal_moves_from_wire(await game.view(seat))[0]
                here.proxy.requests.clear(), there.proxy.requests.clear()
                await game.move(seat, turn, move)
                stored.append(here.proxy.requests.count(False))
                while view.turn <= turn:
                    view = (await anext(stream)).game
                streamed.append(len(here.proxy.requests) + len(there.proxy.requests))
    # What the servers do each second can fall into any move, and only adds.
    assert min(stored) == 1
    assert min(streamed) <= 4


async def test_a_move_rewrites_nothing_that_replaced_tokens_have_made_large(new_store):
    async def row_versions():
        tables = await query(store, "SELECT relname FROM pg_stat_user_tables")
        each = [f"SELECT xmin::text::bigint, length(t::text) FROM {name} t" for (name,) in tables]
        return await query(store, " UNION ALL ".join(each))

    store = new_store("postgres")
    async with server_in_this_process(store, "grpc", ManualClock()) as api:
        game = await api.create("2C 7S", "8S 9S")
        for _ in range(200):
            await game.ask("ReplaceToken", game.host, seat=1, idempotency_secret=str(uuid4()))
        before = await row_versions()
        await game.move(0, 1, "7S")
        written = [size for commit, size in await row_versions() if commit > max(before)[0]]
    assert 0 < 5 * sum(written) < max(size for _, size in before)
