"""The options of a game, and which moves they allow. `docs/rules.md` says the same in prose."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Literal

from kosyak.engine._cards import CARDS, JOKER, PASS, RANKS, Card, Move, Rank
from kosyak.internal.options import Option, options_of

Violation = Literal["GAME_OVER", "CARD_NOT_IN_HAND", "CARD_DOES_NOT_FOLLOW", "MUST_PLAY"]
"""Why a move was refused: the `reason` of an `IllegalMove`."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Rules:
    """The options of a game. `Rules()` is the standard game.

    Raises `ValueError` for a number that is out of range.
    """

    joker_optional: Annotated[bool, Option("a seat with only jokers to play may pass")] = False
    """Whether a seat may pass when jokers are the only cards that it could play."""
    joker_any_rank: Annotated[bool, Option("a joker may declare any rank")] = False
    """Whether a joker that follows may declare any rank, as one that leads always may."""
    deadlock_circles: Annotated[int, Option("circles to a deadlock", most=100)] = 5
    """The game ends once nobody has followed for this many circles of the table."""
    turn_limit: Annotated[int, Option("turn limit", most=10_000)] = 2000
    """The game ends at the first empty pile after this many turns."""

    def __post_init__(self) -> None:
        for name, option in options_of(Rules).items():
            if option.most and not 1 <= getattr(self, name) <= option.most:
                raise ValueError(f"{name} must be 1 to {option.most}, not {getattr(self, name)}")


def legal_moves(hand: Iterable[Card], top: Rank | None, rules: Rules) -> tuple[Move, ...]:
    """The moves open to a hand that must follow the rank `top`, or lead if that is None.

    Each is listed once: plain cards in the hand's order, then jokers, then a pass.
    """
    # You lead any rank, and follow with one rank higher or lower.
    ranks = RANKS if top is None else top.neighbours
    held = dict.fromkeys(hand)
    plain = tuple(filter(None, map(_plain_cards_of(ranks).get, held)))
    if JOKER not in held:
        # You must follow if you can. If you cannot, you pass.
        return plain or (PASS,)
    # A joker goes on any card, and declares a rank that you could have laid.
    jokers = _jokers_declaring(RANKS if rules.joker_any_rank else ranks)
    # So with a joker in hand you may not pass, unless jokers are optional.
    may_pass = rules.joker_optional and top is not None and not plain
    return (*jokers, PASS) if may_pass else plain + jokers


@cache
def _plain_cards_of(ranks: tuple[Rank, ...]) -> dict[Card, Move]:
    return {card: Move(card) for card in CARDS.values() if card.rank in ranks}


@cache
def _jokers_declaring(ranks: tuple[Rank, ...]) -> tuple[Move, ...]:
    return tuple(Move(f"JOKER={rank}") for rank in ranks)


class IllegalMove(ValueError):
    """A move that the rules refuse. The message says what to do instead."""

    reason: Violation
    """Which rule the move broke."""

    def __init__(self, reason: Violation, message: str) -> None:
        super().__init__(reason, message)
        self.reason = reason

    def __str__(self) -> str:
        return str(self.args[1])


def explain(
    move: Move, hand: tuple[Card, ...], pile: tuple[Move, ...], legal: tuple[Move, ...]
) -> IllegalMove:
    """Why a move is not among the legal ones."""
    if move.card is not None and move.card not in hand:
        return IllegalMove("CARD_NOT_IN_HAND", f"you hold no {move.card}: play a card of your hand")
    if not pile:
        return IllegalMove("MUST_PLAY", "a leader cannot pass: lead any card")
    top = pile[-1]
    if move.is_pass:
        return IllegalMove("MUST_PLAY", f"you can follow {top}, so you must: play {legal[0]}, say")
    assert top.rank is not None
    low, high = map(_with_article, top.rank.neighbours)
    advice = f"declare {low} or {high}" if move.is_joker else f"play {low}, {high} or a joker"
    if legal == (PASS,):
        advice += "; you hold none, so pass"
    return IllegalMove("CARD_DOES_NOT_FOLLOW", f"{move} does not follow {top}: {advice}")


def _with_article(rank: Rank) -> str:
    name = str(rank) if rank <= Rank.TEN else rank.name.lower()
    return f"an {name}" if rank in (Rank.EIGHT, Rank.ACE) else f"a {name}"
