"""Erased data is in no later backup, and restoring one clears what is left in the raw files."""

import shutil

import pytest

from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service.testing import running_server
from tests.cli.running import kosyak
from tests.data.every_kind import Pinned
from tests.harness.api import API_KEY, GrpcApi
from tests.harness.clock import ManualClock
from tests.harness.servers import server_in_this_process
from tests.harness.stores import query

KEPT = b"Kept Karina", b"user-kept"
ERASED = b"Forgotten Fedor", b"user-forgotten", b"Deleted Dasha", b"user-deleted", b"deleted-cup"
STATISTICS = "SELECT concat(most_common_vals, histogram_bounds) FROM pg_stats"


async def fill(api):
    """Gives the game to delete, and a card event of its own as the store has it."""
    for name, player_id in (KEPT, ERASED[:2], ERASED[:2]):
        await api.create(players=[{"name": name}, {}], host_data={"player_ids": [player_id, ""]})
    name, player_id, cup = ERASED[2:]
    host_data = {"player_ids": [player_id, ""], "labels": {"cup": cup}}
    game = await api.create("7H 2C", "8S", players=[{"name": name}, {}], host_data=host_data)
    await game.play("7H")
    return game, pb.Event(card_played=(await game.events())[-1].card_played).SerializeToString()


async def erase(api, game):
    await api.call(pb.ForgetPlayerRequest(player_id=ERASED[1]), API_KEY)
    await game.ask("DeleteGame", game.host)


def found_in(data, *more):
    return {each for each in (*KEPT, *ERASED, *more) if each in data or each.hex().encode() in data}


async def test_on_sqlite(tmp_path):
    def raw_files():
        return b"".join(file.read_bytes() for file in tmp_path.rglob("games.db*"))

    store, backup = tmp_path / "games.db", tmp_path / "backup.db"
    with running_server("--store", str(store), "--api-key", API_KEY) as server:
        async with GrpcApi(server.address) as api:
            game, move = await fill(api)
            assert found_in(raw_files(), move, game.host.encode()) == {*KEPT, *ERASED, move}
            await erase(api, game)
        assert kosyak("backup", backup, "--store", store).exit_code == 0
        server.kill()
    assert found_in(backup.read_bytes(), move) == {*KEPT}

    assert kosyak("restore", backup, "--store", store).exit_code == 0
    shutil.rmtree(*tmp_path.glob("replaced-*"))
    assert found_in(raw_files(), move) == {*KEPT}


async def test_on_postgres(postgres):
    url = postgres.new_database()
    async with server_in_this_process(url, "grpc", ManualClock()) as api:
        game, move = await fill(api)
        assert found_in(postgres.dump(url).encode(), move) == {*KEPT, *ERASED, move}
        await query(url, "ANALYZE")
        await erase(api, game)
        assert found_in(postgres.dump(url).encode(), move) == {*KEPT}
    assert not found_in(str(await query(url, STATISTICS)).encode(), move)


@pytest.mark.parametrize("version", [1, 3])
async def test_an_upgrade_drops_the_names_that_postgres_has_sampled(version, postgres):
    async def has_a_name():
        return "Боря".encode().hex() in str(await query(url, STATISTICS))

    url = await Pinned(version).copy_to(postgres.new_database())
    await query(url, "ANALYZE")
    assert await has_a_name()
    async with server_in_this_process(url, "grpc", ManualClock()):
        assert not await has_a_name()
