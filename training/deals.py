"""The games that the network practises on, and whom it meets in them."""

import numpy as np

from kosyak.bots.strong_play.belief import COUNTS, HABITS, STRICT_AT_FIRST, first_belief
from kosyak.bots.strong_play.features import RING, Positions
from kosyak.engine import pack
from training.simulator import ACTIONS, GREEDY, LEARNER, LOOSE, RANDOM, RIVAL, SEATS, Games

_PACKS = {players: np.array([card.rank - 2 for card in pack(players)]) for players in range(2, 6)}


def pool(rng: np.random.Generator, size: int) -> np.ndarray:
    """[game, seat]: who sits there. Tables of rivals, tables of `greedy`, and mixed ones."""
    kinds = [LEARNER, RIVAL, GREEDY, LOOSE, RANDOM]
    mixed = rng.choice(kinds, (size, SEATS), p=[0.52, 0.41, 0.03, 0.03, 0.01])
    table = rng.random((size, 1))
    return np.select([table < 0.1, table < 0.35], [RIVAL, GREEDY], mixed)


def new_games(
    rng: np.random.Generator, players: np.ndarray, kinds: np.ndarray, variety: float
) -> Games:
    """Seat 0 learns. About `variety` of the games have odd rules, hands or a resigned seat."""
    size = len(players)

    def sometimes(share: float) -> np.ndarray:
        return rng.random(size) < share * variety

    seated = np.arange(SEATS) < players[:, None]
    kinds[:, 0] = LEARNER
    resigned = (sometimes(0.2) & (players > 2))[:, None] & (
        np.arange(SEATS) == rng.integers(1, players)[:, None]
    )
    kinds[resigned | ~seated] = GREEDY
    hands, set_aside = _deal(rng, players, arranged=sometimes(0.4))
    deadlock_turns = np.where(sometimes(0.3), rng.integers(1, 10, size), 5) * players
    at = Positions(
        expected=np.zeros((size, SEATS, RING + 1), np.float32),
        lacks=np.zeros((size, SEATS, RING + 1), np.float32),
        seems_to_hold=np.zeros((size, RING + 1), np.float32),
        seems_to_lack=np.zeros((size, RING + 1), np.float32),
        strictness=np.zeros((size, SEATS), np.float32),
        card_counts=hands.sum(axis=2),
        can_win=(seated & ~resigned).astype(np.int64),
        pile=np.zeros((size, RING + 1), np.int64),
        top=np.full(size, -1),
        seat=rng.integers(players),
        players=players,
        turns_to_deadlock=deadlock_turns.copy(),
        # Far below the default limit, so that a rare endless game does not hold up its batch.
        turns_to_limit=np.where(sometimes(0.1), rng.integers(1, 100, size), 100 * players),
        joker_optional=sometimes(0.3).astype(np.int64),
        joker_any_rank=sometimes(0.3).astype(np.int64),
    )

    beliefs = np.empty((size, SEATS, SEATS, HABITS, RING + 1, COUNTS))
    game, observer = np.nonzero(kinds <= RIVAL)
    unseen = hands[game].sum(axis=1) + set_aside[game] - hands[game, observer]
    sizes = at.card_counts[game]
    sizes[np.arange(len(game)), observer] = set_aside[game].sum(axis=1)
    beliefs[game, observer] = first_belief(unseen, sizes)[:, :, None]
    dealt = np.concatenate([hands, set_aside[:, None]], axis=1)
    as_seen = first_belief(dealt.sum(axis=1), dealt.sum(axis=2))
    # A rival takes everyone for `greedy`, as the `strong` of version 0.1.0 did.
    log_odds = np.where(kinds == RIVAL, 1e9, STRICT_AT_FIRST)[..., None].repeat(SEATS, axis=2)
    legal, over = np.zeros((size, ACTIONS), bool), np.zeros(size, bool)
    return Games(
        at, hands, kinds, beliefs, as_seen, log_odds, set_aside, deadlock_turns, legal, over
    )


def _deal(
    rng: np.random.Generator, players: np.ndarray, arranged: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    dealt = np.zeros((len(players), SEATS + 1, RING + 1), np.int64)
    for game, seats in enumerate(players):
        cards = rng.permutation(_PACKS[seats])
        sizes = np.full(seats, len(cards) // seats)
        if arranged[game]:
            sizes = rng.integers(1, rng.integers(2, sizes[0] + 1), seats, endpoint=True)
        owners = np.full(len(cards), SEATS)
        owners[: sizes.sum()] = np.repeat(np.arange(seats), sizes)
        np.add.at(dealt[game], (owners, cards), 1)
    return dealt[:, :SEATS].copy(), dealt[:, SEATS].copy()


def outcomes(games: Games) -> tuple[np.ndarray, np.ndarray]:
    """[game, seat]: the share of the win, and the lead in cards over the best rival."""
    counts = np.where(games.at.can_win, games.at.card_counts, 200)
    fewest, second = np.sort(counts, axis=1)[:, :2].T[..., None]
    won = counts == fewest
    return won / won.sum(axis=1, keepdims=True), np.where(won, second, fewest) - counts
