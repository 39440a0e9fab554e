"""A table's life: the next game, leaving, deletion and records."""

import asyncio
import json
from contextlib import aclosing
from uuid import uuid4

from kosyak.records import Record
from kosyak.v1 import kosyak_pb2 as pb
from tests.harness.api import API_KEY, events_from, kinds, refused


async def test_five_games_with_the_deal_going_round_asked_for_by_all_at_once(api):
    players = [{"name": name} for name in ("Аня", "Борис", "Вера")]
    game = await api.create(players=players, dealer=1, seed="first", rules={"turn_limit": 6})
    first, wins, commitments = game.created.game, [0, 0, 0], set()
    for number in range(1, 6):
        view = await game.play_out()
        wins = [count + (seat in view.result.winners) for seat, count in enumerate(wins)]
        assert (view.table_id, view.number, view.dealer) == (first.table_id, number, number % 3)
        assert (view.rules, view.next_game_id) == (first.rules, "")
        assert [seat.player for seat in view.seats] == [seat.player for seat in first.seats]
        assert [seat.wins for seat in view.seats] == wins
        assert view.deal_kind == (pb.DEAL_KIND_SHUFFLED if number > 1 else pb.DEAL_KIND_SEEDED)
        commitments.add(view.commitment)
        log = await game.events()

        replies = await asyncio.gather(*(game.ask("NextGame", w) for w in (0, 1, 2, game.host)))
        [next_id] = {reply.game.game_id for reply in replies}
        assert [len(reply.game.hand) for reply in replies] == [36, 36, 36, 0]
        assert (await game.view()).next_game_id == next_id
        assert await game.events() == log
        game = await game.next(0)
        assert game.id == next_id
    assert len(commitments) == 5


async def test_a_resigned_seat_watches_while_a_bot_plays_it_and_cannot_win(api):
    game = await api.create("7S 8S", "8D 2C 2D", "9D 3C 3D 3H")
    await game.play("7S")
    for _ in range(2):
        view = (await game.ask("Resign", 0)).game
        assert (view.turn, view.seats[0].resigned, len(view.hand)) == (2, True, 1)
    assert (await game.move(0, 1, "7S")).turn == 2
    with refused("NOT_ALLOWED", "resigned"):
        await game.move(0, 2, "8S")
    await game.play("8D 9D 3C")
    view = await game.wait_until(lambda view: view.turn == 6)
    events = await game.events()
    assert kinds(events).count("seat_resigned") == 1
    assert (kinds(events)[-1], events[-1].mover) == ("pile_taken", pb.MOVER_BOT)
    view = (await game.ask("Resign", 1)).game
    assert (view.result.reason, list(view.result.winners)) == (pb.END_REASON_RESIGNATION, [2])
    assert (await game.ask("Resign", 1)).game == view
    assert not any(seat.resigned for seat in (await (await game.next(0)).view()).seats)


async def test_a_resigned_seat_that_goes_out_does_not_win(api):
    game = await api.create("7S", "8D 2C", "9D 3C 3D")
    await game.ask("Resign", 0)
    view = await game.wait_for_end()
    assert (view.result.reason, list(view.result.winners)) == (pb.END_REASON_WENT_OUT, [1])


async def test_the_host_or_the_key_aborts_and_may_retry(api):
    game = await api.create()
    view = (await game.ask("AbortGame", API_KEY)).game
    assert (view.result.reason, list(view.result.winners)) == (pb.END_REASON_ABORTED, [])
    assert view.result.abort_cause == pb.ABORT_CAUSE_HOST
    assert (await game.ask("AbortGame", game.host)).game == view


async def test_a_repeated_creation_gives_the_same_game_and_its_first_tokens(api):
    fields = {
        "players": [{}, {"open": True}],
        "idempotency_secret": str(uuid4()),
        "host_data": {"labels": {"a": "1", "b": "2", "c": "3"}},
    }
    game, *others = await asyncio.gather(*(api.create(**fields) for _ in range(4)))
    assert all(other.created == game.created for other in others)
    await game.ask("ReplaceToken", game.host, seat=0)
    again = await api.create(**fields)
    assert (again.id, again.created.seat_tokens) == (game.id, game.created.seat_tokens)
    with refused("BAD_TOKEN"):
        await api.call(pb.CreateGameRequest(**fields))
    for change in ({"dealer": 0}, {"host_data": {"labels": {"a": "1", "b": "2", "c": "4"}}}):
        with refused("INVALID_REQUEST", "idempotency_secret"):
            await api.create(**fields | change)
    await game.ask("DeleteGame", game.host)
    with refused("GAME_NOT_FOUND"):
        await api.create(**fields)


async def test_without_a_secret_every_creation_is_new(api):
    one, other = await api.create(seed="same"), await api.create(seed="same")
    assert one.id != other.id
    assert not {*one.created.seat_tokens, one.host} & {*other.created.seat_tokens, other.host}


async def test_deletion_is_for_good_and_may_be_retried(api):
    game = await api.create()
    async with aclosing(game.stream()) as stream:
        await anext(stream)
        await game.ask("DeleteGame", game.host)
        assert kinds(await events_from(stream)) == ["game_ended"]
    await game.ask("DeleteGame", game.host)
    for method, who in [("GetGame", 0), ("ExportGame", 0), ("NextGame", 0), ("DeleteGame", 0)]:
        with refused("GAME_NOT_FOUND"):
            await game.ask(method, who)


async def test_deleting_one_game_leaves_the_others_at_its_table(api):
    first = await api.create("7S", "8S", players=[{"name": "Аня"}, {}])
    await first.play("7S")
    second = await first.next(0)
    await first.ask("DeleteGame", first.host)
    with refused("GAME_NOT_FOUND"):
        await first.view()
    seat = (await second.play_out()).seats[0]
    assert seat.player.name == "Аня" and seat.wins >= 1


async def test_a_record_verifies_and_holds_nothing_of_the_portal(api):
    host_data = {"labels": {"league": "winter-cup"}, "player_ids": ["user-41", "user-42", ""]}
    players = [{"name": "Аня"}, {"bot": "random"}, {"bot": "greedy"}]
    game = await api.create(players=players, host_data=host_data, rules={"turn_limit": 30})
    await game.ask("Resign", 0)
    view = await game.wait_for_end()
    text = (await game.ask("ExportGame", game.spectator)).record
    Record.from_json(text).verify()
    assert json.loads(text)["deal"]["seed"] == view.seed

    assert (await game.ask("GetGame", game.host)).host_data == pb.HostData(**host_data)
    public = [text, game.created, await game.ask("GetGame", 0, after_sequence=0)]
    assert "winter-cup" not in repr(public) and "user-4" not in repr(public)


async def test_unknown_fields_are_not_stored(api):
    padded = pb.Player.FromString(b"\xfa\x07\x64" + b"x" * 100)
    game = await api.create(players=[padded, {}])
    assert (await game.view()).seats[0].player.ByteSize() == 0
