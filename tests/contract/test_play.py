import asyncio
from hashlib import sha256

import pytest

from kosyak.engine import Deal
from kosyak.internal import codec
from kosyak.v1 import kosyak_pb2 as pb
from tests.harness.api import Refused, kinds, moves_in, refused
from tests.vectors import GAMES


async def replay_vector(api, vector):
    players, rules = [{}] * vector["players"], vector["rules"]
    if "seed" in vector:
        game = await api.create(players=players, rules=rules, seed=vector["seed"])
    else:
        game = await api.create(*vector["hands"], rules=rules, dealer=vector["dealer"])
    views = [await game.view(seat) for seat in range(vector["players"])]
    assert [" ".join(codec.cards_from_wire(view.hand)) for view in views] == vector["hands"]
    view = views[0]
    assert view.dealer == vector["dealer"]
    for move, choices in zip(vector["moves"].split(), vector["choices"], strict=True):
        if view.viewer_seat != view.seat_to_move:
            view = await game.view(view.seat_to_move)
        assert len(view.legal_plays) + view.can_pass == choices
        view = await game.move(view.seat_to_move, view.turn, move)
    assert pb.EndReason.Name(view.result.reason) == f"END_REASON_{vector['reason']}"
    assert list(view.result.winners) == vector["winners"]
    assert [seat.card_count for seat in view.seats] == vector["card_counts"]
    assert moves_in(await game.events()) == vector["moves"].split()


@pytest.mark.parametrize("every", [29, pytest.param(1, marks=pytest.mark.slow)])
async def test_reference_games_agree(api, backend, every):
    # All of them once; a sample is enough to show that stores and transports do not differ.
    step = every if backend == ("sqlite", "grpc") else max(every, 13)
    await asyncio.gather(*(replay_vector(api, vector) for vector in GAMES[::step]))


async def test_a_new_game_shows_the_rules_in_force_and_no_hand(api):
    players = [{"name": "Аня 🃏"}, {"bot": "greedy"}, {}]
    game = await api.create(players=players, dealer=2, rules={"joker_optional": True})
    view = game.created.game
    assert view.rules == pb.Rules(joker_optional=True, deadlock_circles=5, turn_limit=2000)
    assert [(s.player.name, s.player.bot, s.card_count) for s in view.seats] == [
        ("Аня 🃏", "", 36),
        ("", "greedy", 36),
        ("", "", 36),
    ]
    assert (view.sequence, view.turn, view.number) == (1, 1, 1)
    assert view.HasField("seat_to_move") and view.seat_to_move == 0
    assert not (view.hand or view.legal_plays or view.seed or view.HasField("viewer_seat"))
    assert [bool(token) for token in game.created.seat_tokens] == [True, False, True]
    assert await game.view(game.host) == view


async def test_the_seed_is_revealed_at_the_end_and_fits_the_commitment_and_the_deal(api):
    game = await api.create()
    first = await game.view(0)
    last = (await game.ask("AbortGame", game.host)).game
    assert first.deal_kind == pb.DEAL_KIND_SHUFFLED
    assert len(bytes.fromhex(last.seed)) == 32
    assert sha256(f"kosyak/1/commit/{last.seed}".encode()).hexdigest() == first.commitment
    deal = Deal.shuffled(2, last.seed)
    assert (deal.dealer, deal.hands[0]) == (first.dealer, codec.cards_from_wire(first.hand))


async def test_a_chosen_seed_has_no_commitment_and_stays_hidden(api):
    game = await api.create(seed="короткий")
    view = await game.view(0)
    assert (view.deal_kind, view.commitment, view.seed) == (pb.DEAL_KIND_SEEDED, "", "")
    assert (await game.ask("AbortGame", game.host)).game.seed == "короткий"


async def test_events_tell_the_whole_story(api):
    game = await api.create("2C JOKER", "8S QD")
    await game.play("2C pass JOKER=9")
    events = await game.events()
    assert [
        (e.sequence, e.turn, e.WhichOneof("kind"), e.next_seat if e.HasField("next_seat") else None)
        for e in events
    ] == [
        (1, 0, "game_started", 0),
        (2, 1, "card_played", 1),
        (3, 2, "pile_taken", 0),
        (4, 3, "card_played", None),
        (5, 3, "game_ended", None),
    ]
    assert list(events[0].game_started.card_counts) == [2, 2]
    assert codec.cards_from_wire(events[2].pile_taken.cards) == ("2C",)
    assert events[2].pile_taken.unfollowed_rank == pb.RANK_TWO
    assert events[3].card_played.declared_rank == pb.RANK_NINE
    assert [e.mover for e in events] == [0, pb.MOVER_CLIENT, pb.MOVER_CLIENT, pb.MOVER_CLIENT, 0]
    assert codec.result_from_wire(events[4].game_ended.result).hands == ((), ("2C", "8S", "QD"))


async def test_a_last_card_that_completes_the_pile_discards_it_first(api):
    game = await api.create("2C 7H", "8S")
    view = await game.play("7H 8S")
    assert kinds(await game.events())[-3:] == ["card_played", "pile_discarded", "game_ended"]
    assert (view.discarded_count, list(view.pile), list(view.result.winners)) == (2, [], [1])


async def test_events_come_only_when_asked_for(api):
    game = await api.create("2C 7H", "8S 9S")
    await game.play("7H")
    assert not (await game.ask("GetGame", 0)).events
    assert kinds((await game.ask("GetGame", 0, after_sequence=1)).events) == ["card_played"]


async def test_one_move_sent_four_times_at_once_is_made_once(api):
    game = await api.create("2C 7H", "8S 9S")
    views = await asyncio.gather(*(game.move(0, 1, "7H") for _ in range(4)))
    assert [view.turn for view in views] == [2] * 4
    assert moves_in(await game.events()) == ["7H"]


async def test_of_two_moves_for_one_turn_one_wins(api):
    game = await api.create("2C 7H", "8S 9S")
    moves = ["7H", "2C"]
    outcomes = await asyncio.gather(*(game.move(0, 1, m) for m in moves), return_exceptions=True)
    won = [move for move, out in zip(moves, outcomes, strict=True) if isinstance(out, pb.Game)]
    assert [out.reason for out in outcomes if isinstance(out, Refused)] == ["STALE_TURN"]
    assert moves_in(await game.events()) == won


async def test_every_move_can_be_retried_after_the_end(api):
    game = await api.create("2C JOKER", "8S QD")
    last = await game.play("2C pass JOKER=9")
    for seat, turn, move in [(0, 1, "2C"), (1, 2, "pass"), (0, 3, "JOKER=9")]:
        assert (await game.move(seat, turn, move)).sequence == last.sequence
    with refused("GAME_OVER"):
        await game.move(0, 3, "JOKER=8")
    with refused("GAME_OVER"):
        await game.move(1, 1, "2C")


@pytest.mark.parametrize("seats", [2, 5])
async def test_built_in_bots_play_a_game_by_themselves(api, seats):
    game = await api.create(players=[{"bot": ("random", "greedy")[n % 2]} for n in range(seats)])
    assert (await game.wait_for_end()).result.winners
    moves = [e for e in await game.events() if e.WhichOneof("kind") == "card_played"]
    assert {event.mover for event in moves} == {pb.MOVER_BOT}
