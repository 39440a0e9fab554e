import asyncio
from uuid import uuid4

import pytest

from kosyak.records import Record
from kosyak.v1 import kosyak_pb2 as pb
from tests.contract.test_catalog import take_results
from tests.harness.api import API_KEY, refused

PLAYERS = [{"name": "Zinaida"}, {"name": "Борис"}, {"name": "Вера"}]


async def forget(api, player_id):
    await api.call(pb.ForgetPlayerRequest(player_id=player_id), API_KEY)


async def table_of(api, player_id):
    host_data = {"labels": {"cup": "winter"}, "player_ids": [player_id, "b", "v"]}
    return await api.create("7S", "8S", "9S", players=PLAYERS, host_data=host_data)


async def test_a_player_is_blanked_everywhere_and_the_others_keep_their_history(own_server):
    async with own_server() as api:
        first, finished = await table_of(api, "user-41"), await table_of(api, "user-41")
        await asyncio.gather(first.play("7S"), finished.play("7S"))
        live, coming = await first.next(1), await api.create("7S", "8S", "9S")
        newcomer = await coming.change_seat(2, name="Zinaida", player_id="user-41")
        for _ in range(2):
            await forget(api, "user-41")

        shown = [await api.call(pb.ListGamesRequest(), API_KEY), await take_results(api, 2)]
        shown += [await g.ask("GetGame", g.host) for g in (first, finished, live, coming)]
        record = (await first.ask("ExportGame", 1)).record
        assert "Zinaida" not in repr([shown, record]) and "user-41" not in repr(shown)
        assert [p.name for p in Record.from_json(record).players] == ["", "Борис", "Вера"]
        entry = shown[1][0].game
        assert (list(entry.result.winners), entry.host_data.labels) == ([0], {"cup": "winter"})
        assert entry.host_data.player_ids == ["", "b", "v"]
        for player_id, count in (("user-41", 0), ("b", 3)):
            listing = pb.ListGamesRequest(player_id=player_id)
            assert len((await api.call(listing, API_KEY)).games) == count

        assert (await live.view(1)).seats[0].resigned
        for game, token in ((first, 0), (finished, 0), (live, 0), (coming, newcomer.seat_token)):
            with refused("BAD_TOKEN"):
                await game.view(token)
        seat = (await (await finished.next(1)).view()).seats[0]
        assert (seat.player, seat.wins) == (pb.Player(open=True), 0)


async def test_whoever_has_the_seat_since_keeps_it(api):
    game = await table_of(api, player_id := str(uuid4()))
    await game.play("7S")
    token = (await game.change_seat(0, name="Глеб", player_id="g")).seat_token
    second = await game.next(1)
    await forget(api, player_id)
    assert (await game.view()).seats[0].player.name == ""
    seat = (await second.view(token)).seats[0]
    assert (seat.player.name, seat.resigned) == ("Глеб", False)


@pytest.mark.parametrize("head_start", [0, 0.001, 0.003, 0.006])
async def test_a_game_dealt_at_the_same_moment_does_not_bring_them_back(api, head_start):
    player_id = str(uuid4())
    games = await asyncio.gather(*(table_of(api, player_id) for _ in range(4)))
    await asyncio.gather(*(game.play("7S") for game in games))
    forgetting = asyncio.ensure_future(forget(api, player_id))
    await asyncio.sleep(head_start)
    for game in await asyncio.gather(*(game.next(1) for game in games)):
        await forgetting
        assert "Zinaida" not in repr(await game.view())
        with refused("BAD_TOKEN"):
            await game.view(0)
    assert not (await api.call(pb.ListGamesRequest(player_id=player_id), API_KEY)).games


async def test_it_takes_the_key_and_an_id(api):
    game = await api.create()
    with refused("INVALID_REQUEST", "player_id"):
        await forget(api, "")
    with refused("BAD_TOKEN"):
        await api.call(pb.ForgetPlayerRequest(player_id="b"), game.host)


async def test_a_player_whose_games_were_all_deleted_can_read_no_other(api):
    first = await table_of(api, "a")
    await first.play("7S")
    token = (await first.change_seat(0, name="Глеб", player_id=(id_ := str(uuid4())))).seat_token
    await (await first.next(1)).ask("DeleteGame", first.host)
    await forget(api, id_)
    for method in ("ExportGame", "GetGame"):
        with refused("NOT_ALLOWED"):
            await first.ask(method, token)
    assert (await first.ask("ExportGame", 1)).record
