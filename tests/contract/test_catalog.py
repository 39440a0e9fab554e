"""The listing and the results feed."""

import asyncio
from contextlib import aclosing

from kosyak.v1 import kosyak_pb2 as pb
from tests.harness.api import API_KEY, refused


async def listed(api, **filters):
    ids, request = [], pb.ListGamesRequest(page_size=2, **filters)
    while True:
        page = await api.call(request, API_KEY)
        ids += [game.game_id for game in page.games]
        if not page.next_page_token:
            return ids
        assert len(page.games) == 2
        request.page_token = page.next_page_token


async def take_results(api, count, cursor=""):
    entries = []
    async with aclosing(api.stream(pb.StreamResultsRequest(after_cursor=cursor), API_KEY)) as feed:
        while len(entries) < count:
            entries += (await anext(feed)).entries
    return entries[:count]


async def test_games_are_listed_by_label_player_and_state_newest_first(own_server, clock):
    async with own_server() as api:
        ids = []
        for n in range(7):
            labels = {"parity": str(n % 2), "room": "50%' OR 'Я'='Я" if n < 4 else "hall"}
            game = await api.create(host_data={"labels": labels, "player_ids": [f"p{n % 3}", "x"]})
            if n in (0, 1, 6):
                await game.ask("AbortGame", game.host)
            ids.append(game.id)
            await clock.advance(1)
        for filters, expected in [
            ({}, [6, 5, 4, 3, 2, 1, 0]),
            ({"labels": {"parity": "0"}}, [6, 4, 2, 0]),
            ({"labels": {"parity": "1", "room": "50%' OR 'Я'='Я"}}, [3, 1]),
            ({"labels": {"room": "50%"}}, []),
            ({"player_id": "p0"}, [6, 3, 0]),
            ({"state": pb.GAME_STATE_LIVE}, [5, 4, 3, 2]),
            ({"state": pb.GAME_STATE_FINISHED, "player_id": "p0"}, [6, 0]),
            ({"state": pb.GAME_STATE_LIVE, "player_id": "x", "labels": {"parity": "0"}}, [4, 2]),
        ]:
            assert await listed(api, **filters) == [ids[n] for n in expected], filters


async def test_games_of_one_moment_are_each_listed_once(own_server):
    async with own_server() as api:
        games = await asyncio.gather(*(api.create() for _ in range(7)))
        assert sorted(await listed(api)) == sorted(game.id for game in games)


async def test_bad_pages_and_cursors(api):
    game, _ = await api.create(), await api.create()
    token = (await api.call(pb.ListGamesRequest(page_size=1), API_KEY)).next_page_token
    for fields in ({"page_token": token, "player_id": "x"}, {"page_token": "я"}, {"page_size": -1}):
        with refused("INVALID_REQUEST", next(iter(fields))):
            await api.call(pb.ListGamesRequest(**fields), API_KEY)
    for cursor in ("nonsense", token, "W1tb" * 9000):
        with refused("BAD_CURSOR"):
            await take_results(api, 1, cursor)
    for wrong in ("", game.host):
        with refused("BAD_TOKEN"):
            await api.call(pb.ListGamesRequest(), wrong)
        with refused("BAD_TOKEN"):
            await anext(api.stream(pb.StreamResultsRequest(), wrong))


async def test_another_stores_cursor_is_refused(api, own_server):
    async with own_server() as other:
        for server in (api, other):
            await (await server.create("7S", "8S")).play("7S")
        [entry] = await take_results(api, 1)
        with refused("BAD_CURSOR"):
            await take_results(other, 1, entry.cursor)


async def test_a_consumer_that_keeps_stopping_sees_each_result_once(own_server):
    async with own_server() as api:
        bots = [{"bot": "random"}] * 2

        async def consume():
            seen, cursor = [], ""
            while len(seen) < 120:
                entries = await take_results(api, min(1 + len(seen) % 5, 120 - len(seen)), cursor)
                seen, cursor = seen + [entry.game.game_id for entry in entries], entries[-1].cursor
            return seen

        creations = [api.create(players=bots, rules={"turn_limit": 1 + n % 9}) for n in range(120)]
        seen, *games = await asyncio.gather(consume(), *creations)
        assert sorted(seen) == sorted(game.id for game in games)
        assert [entry.game.game_id for entry in await take_results(api, 120)] == seen


async def test_deleting_a_live_game_leaves_a_bare_entry(own_server):
    async with own_server() as api:
        host_data = pb.HostData(labels={"cup": "winter"}, player_ids=["u1", "u2"])
        kept, deleted = [
            await api.create("7S", "8S", players=[{"name": "Аня"}, {}], host_data=host_data)
            for _ in range(2)
        ]
        await kept.play("7S")
        await deleted.ask("DeleteGame", deleted.host)
        whole, bare = [entry.game for entry in await take_results(api, 2)]
        assert (whole.table_id, whole.host_data) == (kept.created.game.table_id, host_data)
        assert (whole.players[0].name, list(whole.result.winners)) == ("Аня", [0])
        assert (bare.game_id, bare.deleted) == (deleted.id, True)
        assert bare.result.reason == pb.END_REASON_ABORTED
        assert whole.result.hands and not bare.result.hands
        assert bare.deal_kind == pb.DEAL_KIND_ARRANGED and bare.rules == whole.rules
        assert not bare.players and not bare.HasField("host_data")
        assert await listed(api, player_id="u1") == await listed(api) == [kept.id]
