"""What holds in every game: shuffled or arranged, with any options, and with resignations."""

from collections import Counter
from random import Random

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from kosyak.engine import (
    PASS,
    RANKS,
    CardPlayed,
    Deal,
    EndReason,
    Game,
    GameEnded,
    IllegalMove,
    Move,
    PileDiscarded,
    PileTaken,
    Rules,
    SeatResigned,
    pack,
)

ALL_MOVES = [
    *(Move(card) for card in pack(2) if not card.is_joker),
    *(Move(f"JOKER={rank}") for rank in RANKS),
    PASS,
]

seeded = settings(
    max_examples=60,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
dice = st.integers(0, 2**32).map(Random)
rules = st.builds(
    Rules,
    joker_optional=st.booleans(),
    joker_any_rank=st.booleans(),
    deadlock_circles=st.integers(1, 6),
    turn_limit=st.integers(1, 100) | st.just(2000),
)


@st.composite
def deals(draw):
    players, rng = draw(st.integers(2, 5)), draw(dice)
    if draw(st.booleans()):
        return Deal.shuffled(players, str(rng.random()))
    cards = rng.sample(pack(players), len(pack(players)))
    hands = [cards[seat::players][: rng.randint(1, 10)] for seat in range(players)]
    return Deal(hands, rng.randrange(players))


def positions(deal, rules, rng):
    """Every position of one game between random players."""
    game = Game.start(deal, rules)
    yield game
    while game.result is None:
        if rng.random() < 0.005:
            game = game.resign(rng.randrange(len(game.hands)))
        else:
            game = game.play(rng.choice(game.legal_moves))
        yield game


def replayed(deal, rules, history):
    game = Game.start(deal, rules)
    for happening in history:
        match happening:
            case CardPlayed(_, move):
                game = game.play(move)
            case PileTaken():
                game = game.play(PASS)
            case SeatResigned(seat):
                game = game.resign(seat)
    return game


def allowed_by_the_rules(game):
    """The rules of following, said again without the engine's tables."""
    hand = game.hands[game.seat_to_move]
    held = [move for move in ALL_MOVES if move.card in hand]
    if not game.pile:
        return held
    follows = [
        move
        for move in held
        if (move.rank - game.pile[-1].rank) % 13 in (1, 12)
        or (move.is_joker and game.rules.joker_any_rank)
    ]
    binding = [move for move in follows if not (move.is_joker and game.rules.joker_optional)]
    return follows if binding else [*follows, PASS]


@seeded
@given(deals(), rules, dice)
def test_cards_are_conserved(deal, rules, rng):
    dealt = Counter(card for hand in deal.hands for card in hand)
    for game in positions(deal, rules, rng):
        gone = [
            c for event in game.history if isinstance(event, PileDiscarded) for c in event.cards
        ]
        held = [card for hand in game.hands for card in hand]
        assert Counter(held + gone + [move.card for move in game.pile]) == dealt
        assert game.discarded_count == len(gone)


@seeded
@given(deals(), rules, dice)
def test_a_move_is_accepted_exactly_when_it_is_listed(deal, rules, rng):
    *live, over = positions(deal, rules, rng)
    for game in live:
        assert list(game.legal_moves) == allowed_by_the_rules(game)
    for game in [*rng.sample(live, min(len(live), 15)), over]:
        for move in ALL_MOVES:
            if move in game.legal_moves:
                assert game.play(move).turn == game.turn + 1
            else:
                with pytest.raises(IllegalMove):
                    game.play(move)


@seeded
@given(deals(), rules, st.sampled_from([0, -1, None]), dice)
def test_every_game_ends(deal, rules, favourite, rng):
    # Players who always make their lowest or highest move can go round in circles.
    game = Game.start(deal, rules)
    for _ in range(rules.turn_limit + len(deal.hands) - 1):
        moves = game.legal_moves
        game = game.play(rng.choice(moves) if favourite is None else moves[favourite])
        if game.result:
            break
    counts = [len(hand) for hand in game.hands]
    assert game.result.winners == tuple(s for s, n in enumerate(counts) if n == min(counts))
    assert [e for e in game.history if isinstance(e, GameEnded)] == [game.history[-1]]


@seeded
@given(deals(), rules, dice)
def test_replaying_the_history_gives_the_same_game(deal, rules, rng):
    games = list(positions(deal, rules, rng))
    for game in (rng.choice(games), games[-1]):
        assert replayed(deal, rules, game.history) == game


@seeded
@given(deals(), rules, dice)
def test_the_countdown_says_when_a_deadlock_comes(deal, rules, rng):
    games = list(positions(deal, rules, rng))
    for game in games[:-1]:
        due = game.turn + game.view(0).turns_to_deadlock
        unfollowed = [g for g in games if g.quiet_turns - game.quiet_turns == g.turn - game.turn]
        end = unfollowed[-1]
        deadlocked = end.result is not None and end.result.reason is EndReason.DEADLOCK
        assert end.turn == due if deadlocked else end.turn < due


def with_unseen_cards_changed(game, viewer, rng):
    """The same history from another deal, which differs only where the viewer has not looked."""
    hands = [list(hand) for hand in game.deal.hands]
    set_aside = list((Counter(pack(len(hands))) - Counter(c for h in hands for c in h)).elements())
    hidden = [hand for seat, hand in enumerate(hands) if seat != viewer] + [set_aside]
    hidden = [cards for cards in hidden if cards]
    twin = game
    for _ in range(12):
        one, other = rng.choice(hidden), rng.choice(hidden)
        i, j = rng.randrange(len(one)), rng.randrange(len(other))
        one[i], other[j] = other[j], one[i]
        try:
            twin = replayed(Deal(hands, game.deal.dealer), game.rules, game.history)
        except IllegalMove:  # A card that was played, or one that a pass has ruled out.
            one[i], other[j] = other[j], one[i]
    return twin


def test_a_view_does_not_change_when_unseen_cards_do():
    changed = []

    @seeded
    @given(deals(), rules, dice)
    def check(deal, rules, rng):
        game = rng.choice(list(positions(deal, rules, rng))[:-1][:60])
        viewer = rng.randrange(len(game.hands))
        twin = with_unseen_cards_changed(game, viewer, rng)
        changed.append(twin.hands != game.hands)
        assert vars(twin.view(viewer)) == vars(game.view(viewer))

    check()
    assert sum(changed) > len(changed) / 2
