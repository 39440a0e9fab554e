"""Plays a game to its end many times faster than the engine, by keeping no history.

A card is its place in a deck, 0 to 51, or 52 for a joker; its rank is a quarter of that.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, count
from random import randbytes
from typing import Literal

from kosyak.bots._simple import greedy, random
from kosyak.bots.referee import STAND_IN, course
from kosyak.engine import RANKS, Card, EndReason, Game, Rank, Strategy, pack
from kosyak.internal.options import require_known

_KNOWN_OPTIONS = {"joker_optional", "joker_any_rank", "deadlock_circles", "turn_limit"}
_JOKER, _JOKER_RANK, _NO_CARD = 52, 13, -1
_NUMBER = {card: number for number, card in enumerate(pack(2)[: _JOKER + 1])}
_NEIGHBOURS = [tuple(beside - Rank.TWO for beside in rank.neighbours) for rank in RANKS]
_ALL_RANKS = tuple(range(len(RANKS)))


@dataclass(frozen=True, slots=True)
class Playout:
    """How a playout ended."""

    reason: EndReason
    """Why the game ended."""
    winners: tuple[int, ...]
    """The winning seats, ascending."""
    card_counts: tuple[int, ...]
    """How many cards each seat was left with."""
    turns: int
    """How many moves the playout made."""

    def share(self, seat: int) -> float:
        """1 for a win, 1/k for a win shared by k seats, and 0 for a loss."""
        return 1 / len(self.winners) if seat in self.winners else 0.0


def playout(game: Game, bot: Strategy | Literal["greedy", "random"] = "greedy") -> Playout:
    """Finishes the game with that bot in every seat that has not resigned.

    `greedy` and `random`, named or given, play many times faster than any other function, and
    draw on the `random` module.
    """
    if callable(bot) and bot is not greedy and bot is not random:
        return _through_the_engine(game, bot)
    if bot not in ("greedy", "random", greedy, random):
        raise ValueError(f'a playout is played by a function, "greedy" or "random", not {bot!r}')
    require_known(game.rules, _KNOWN_OPTIONS, "a playout")
    if game.result:
        return _through_the_engine(game, greedy)
    sizes = [len(hand) for hand in game.hands]
    reason, turns = _run(game, greedy if bot in ("greedy", greedy) else random, sizes)
    rivals = [seat for seat in range(len(sizes)) if seat not in game.resigned]
    fewest = min(sizes[seat] for seat in rivals)
    winners = tuple(seat for seat in rivals if sizes[seat] == fewest)
    return Playout(reason, winners, tuple(sizes), turns)


def _through_the_engine(game: Game, bot: Strategy) -> Playout:
    first_turn = game.turn
    *_, game = game, *course(game, bot)
    assert game.result
    counts = tuple(map(len, game.hands))
    return Playout(game.result.reason, game.result.winners, counts, game.turn - first_turn)


def _rolls() -> Iterator[int]:
    """Random 16-bit numbers. Drawn in bulk, because a call for each move is slow."""
    return chain.from_iterable(memoryview(randbytes(256)).cast("H") for _ in count())


# Copies of each card; cards of each rank; its different cards; all the different plain cards.
_Hand = tuple[list[int], list[int], list[list[int]], bytearray]


def _hand(cards: tuple[Card, ...]) -> _Hand:
    copies, held, plain = [0] * (_JOKER + 1), [0] * (_JOKER_RANK + 1), bytearray()
    of_rank: list[list[int]] = [[] for _ in held]
    for card in map(_NUMBER.__getitem__, cards):
        if not copies[card] and card != _JOKER:
            of_rank[card // 4].append(card)
            plain.append(card)
        copies[card] += 1
        held[card // 4] += 1
    return copies, held, of_rank, plain


def _run(game: Game, bot: Strategy, sizes: list[int]) -> tuple[EndReason, int]:
    """One long loop, because function calls would slow each move. Updates `sizes`."""
    players, rules, seat = len(sizes), game.rules, game.seat_to_move or 0
    seats = [
        (
            *_hand(hand),
            (STAND_IN if owner in game.resigned else bot) is greedy,
            (owner + 1) % players,
        )
        for owner, hand in enumerate(game.hands)
    ]
    pile = [_NUMBER[move.card] for move in game.pile if move.card]
    top = (game.pile[-1].rank or 0) - Rank.TWO if pile else 0
    quiet, deadlock = game.quiet_turns, rules.deadlock_circles * players
    turns, turns_allowed = 0, rules.turn_limit - game.turn + 1
    any_rank, joker_optional = rules.joker_any_rank, rules.joker_optional
    options: list[int] | bytearray

    for turns, roll in enumerate(_rolls(), 1):
        copies, held, of_rank, plain, is_greedy, next_seat = seats[seat]
        if pile:
            low, high = _NEIGHBOURS[top]
            if is_greedy and held[low] != held[high]:
                options = of_rank[low if held[low] > held[high] else high]
            else:
                options = of_rank[low] + of_rank[high]
        elif is_greedy:
            most = max(held[:_JOKER_RANK])
            options = [card for card in plain if held[card // 4] == most]
        else:
            options = plain

        if held[_JOKER_RANK] and not (is_greedy and options):
            declarable = _NEIGHBOURS[top] if pile and not any_rank else _ALL_RANKS
            may_pass = joker_optional and bool(pile) and not options and not is_greedy
            pick = roll % (len(options) + len(declarable) + may_pass) - len(options)
            card = options[pick] if pick < 0 else _JOKER if pick < len(declarable) else _NO_CARD
        else:
            card = options[roll % len(options)] if options else _NO_CARD

        if card == _NO_CARD:
            for card in pile:
                if not copies[card] and card != _JOKER:
                    of_rank[card // 4].append(card)
                    plain.append(card)
                copies[card] += 1
                held[card // 4] += 1
            sizes[seat] += len(pile)
            quiet += 1
            if quiet >= deadlock:
                return EndReason.DEADLOCK, turns
            seat = next_seat
        else:
            sizes[seat] = size = sizes[seat] - 1
            if not size:
                return EndReason.WENT_OUT, turns
            top = card // 4
            held[top] -= 1
            copies[card] = left = copies[card] - 1
            if card == _JOKER:
                top = declarable[pick]
            elif not left:
                of_rank[top].remove(card)
                plain.remove(card)
            quiet = 0 if pile else quiet + 1
            pile.append(card)
            if len(pile) < players:
                seat = next_seat
                continue
        if turns >= turns_allowed:
            break
        pile = []
    return EndReason.TURN_LIMIT, turns
