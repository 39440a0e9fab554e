"""PollWaitingGames."""

import asyncio
from uuid import uuid4

from kosyak.v1 import kosyak_pb2 as pb
from tests.harness.api import API_KEY, refused

HANDS = ("2C 7S 7H", "8S 9S 3C")


class Poller:
    def __init__(self, api, **filters):
        self.api, self.request = api, pb.PollWaitingGamesRequest(**filters)

    async def page(self):
        reply = await self.api.call(self.request, API_KEY)
        self.request.after_cursor = reply.cursor
        return list(reply.games)

    async def turns(self):
        """All that are new, from every page."""
        found = []
        while games := await self.page():
            found += [(game.game_id, game.turn) for game in games]
        return found


async def test_each_waiting_turn_is_reported_once_it_begins(api):
    labels = {"test": str(uuid4())}
    poller = Poller(api, labels=labels, page_size=2)
    assert await poller.turns() == []

    def create(**fields):
        return api.create(*HANDS, host_data={"labels": labels}, **fields)

    games = [await create(turn_timeout={"seconds": 600}) for _ in range(5)]
    await create(players=[{"bot": "greedy"}] * 2, bot_pace={"seconds": 60})
    await api.create()
    assert await poller.turns() == [(game.id, 1) for game in games]

    moved, over, skipped, looked_at, replaced = games
    await moved.play("7S")
    await over.ask("AbortGame", over.host)
    await skipped.play("7S 8S")
    await looked_at.view(1)
    await looked_at.ask("ReplaceToken", looked_at.host, seat=1)
    await replaced.ask("ReplaceToken", replaced.host, seat=0)
    assert await poller.turns() == [(moved.id, 2), (skipped.id, 3), (replaced.id, 1)]
    assert len(await Poller(api, labels=labels).turns()) == 4

    invited = await create(players=[{"open": True}, {}])
    assert await poller.turns() == [(invited.id, 1)]
    invitation = (await invited.change_seat(0, open=True)).invitation
    assert await poller.turns() == [(invited.id, 1)]
    await invited.ask("AcceptInvitation", invitation)
    assert await poller.turns() == [(invited.id, 1)]


async def test_a_summary_says_whose_turn_it_is_and_until_when(api):
    ids = [str(uuid4()), str(uuid4())]
    game = await api.create(
        *HANDS,
        host_data={"player_ids": ids},
        turn_timeout={"seconds": 600},
        rules={"turn_limit": 9},
    )
    pollers = [Poller(api, player_id=player_id) for player_id in ids]
    assert [await poller.turns() for poller in pollers] == [[(game.id, 1)], []]
    await game.ask("StartClock", game.host)
    view = await game.play("7S")
    [], [polled] = [await poller.page() for poller in pollers]
    [listed] = (await api.call(pb.ListGamesRequest(table_id=view.table_id), API_KEY)).games
    assert polled == listed and listed.HasField("turn_deadline")
    for field in ("turn", "seat_to_move", "rules", "deal_kind"):
        assert getattr(listed, field) == getattr(view, field)
    assert listed.turn_deadline.seconds >= view.turn_deadline.seconds

    await game.ask("AbortGame", game.host)
    [listed] = (await api.call(pb.ListGamesRequest(table_id=game.id), API_KEY)).games
    assert (listed.turn, listed.deal_kind) == (2, pb.DEAL_KIND_ARRANGED)
    assert not listed.HasField("seat_to_move") and not listed.HasField("turn_deadline")
    for unknown in ("0" * 24, "\0"):
        assert not (await api.call(pb.ListGamesRequest(table_id=unknown), API_KEY)).games


async def test_it_waits_for_the_first_turn(api):
    labels = {"test": str(uuid4())}
    assert await Poller(api, labels=labels, wait={"nanos": 50_000_000}).page() == []
    waiting = asyncio.ensure_future(Poller(api, labels=labels, wait={"seconds": 50}).page())
    await api.create()
    assert not waiting.done()
    game = await api.create(host_data={"labels": labels})
    assert [found.game_id for found in await waiting] == [game.id]


async def test_turns_that_begin_during_the_polls_are_not_missed(api):
    labels = {"test": str(uuid4())}
    poller = Poller(api, labels=labels, page_size=3, wait={"seconds": 50})
    creations = (
        api.create(host_data={"labels": labels}, rules={"turn_limit": 6}) for _ in range(8)
    )
    games = {game.id: game for game in await asyncio.gather(*creations)}
    moves = []

    async def move(game, seat):
        view = await game.view(seat)
        play = view.legal_plays[0] if view.legal_plays else None
        fields = {"card": play.card, "declared_rank": play.declared_rank} if play else {}
        reply = await game.ask("Play" if play else "Pass", seat, turn=view.turn, **fields)
        if reply.game.HasField("result"):
            del games[game.id]
            if not games:
                polling.cancel()

    async def poll():
        while True:
            for found in await poller.page():
                moves.append(asyncio.create_task(move(games[found.game_id], found.seat_to_move)))

    await asyncio.wait([polling := asyncio.create_task(poll())])
    await asyncio.gather(*moves)
    assert not games and len(moves) >= 48


async def test_a_cursor_outlasts_restarts_and_a_long_absence(backend, own_server, clock):
    async with own_server() as api:
        still, moved = await api.create(*HANDS), await api.create(*HANDS)
        poller = Poller(api)
        assert await poller.turns() == [(still.id, 1), (moved.id, 1)]
    if backend[0] != "memory":
        async with own_server() as api:
            await moved.via(api).play("7S")
    await clock.advance(3600)
    async with own_server() as poller.api:
        if backend[0] == "memory":
            with refused("BAD_CURSOR", "another store"):
                await poller.page()
        else:
            assert await poller.turns() == [(moved.id, 2)]


async def test_bad_polls(api):
    game = await api.create()
    cursor = (await api.call(pb.PollWaitingGamesRequest(player_id="x"), API_KEY)).cursor
    for fields in ({"wait": {"seconds": -1}}, {"page_size": -1}, {"labels": {"": ""}}):
        with refused("INVALID_REQUEST", next(iter(fields))):
            await Poller(api, **fields).page()
    for wrong in (cursor, "я", "W1tb" * 4000, "e30="):
        with refused("BAD_CURSOR"):
            await Poller(api, after_cursor=wrong).page()
    with refused("BAD_TOKEN"):
        await api.call(pb.PollWaitingGamesRequest(after_cursor="я"), game.host)
