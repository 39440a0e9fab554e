"""A token that one replica has revoked is good at no other."""

import asyncio

from kosyak.v1 import kosyak_pb2 as pb
from tests.contract.test_portal_tokens import issue, table_for
from tests.contract.test_revoking import revoke
from tests.harness.api import events_from, refused
from tests.harness.cluster import running_cluster


async def test_every_replica_knows_by_the_reply_even_one_that_was_frozen(postgres):
    async with running_cluster(postgres, "--heartbeat", "300ms") as cluster:
        one, other = cluster.replicas
        game = (await table_for(one.patient, "player-7", "b")).via(other.patient)
        old = await issue(one.patient, player_id="player-7")
        await anext(stream := game.via(other.api).stream(old))
        await revoke(one.patient, "player-7")
        with refused("BAD_TOKEN", "revoked"):
            await game.move(old, 1, "7H")
        with refused("BAD_TOKEN", "revoked"):
            await events_from(stream)

        new = await issue(other.patient, player_id="player-7")
        assert (await game.via(one.patient).view(new)).hand
        async with other.stopped():
            await revoke(one.patient, "player-7")
            requests = pb.GetGameRequest(game_id=game.id), pb.ListGamesRequest()
            waiting = [asyncio.create_task(other.patient.call(each, new)) for each in requests]
            await asyncio.sleep(0.1)
        for call in waiting:
            with refused("BAD_TOKEN", "revoked"):
                await call

        stored = await cluster.sql("SELECT encode(player, 'escape') FROM kosyak_revocations")
        assert stored and "player-7" not in stored
        assert not cluster.faults()
