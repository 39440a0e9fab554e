"""The options of a game, and which moves they allow."""

from dataclasses import dataclass
from functools import cache
from typing import Literal

from kosyak.engine._cards import JOKER, MOVES, PASS, RANKS, Card, Move, Rank

Violation = Literal["GAME_OVER", "CARD_NOT_IN_HAND", "CARD_DOES_NOT_FOLLOW", "MUST_PLAY"]


class IllegalMove(ValueError):
    """A move that the rules refuse. The message says what to do instead."""

    def __init__(self, reason: Violation, message: str) -> None:
        super().__init__(reason, message)
        self.reason = reason

    def __str__(self) -> str:
        return str(self.args[1])


@dataclass(frozen=True, slots=True, kw_only=True)
class Rules:
    joker_optional: bool = False
    """A seat whose only playable cards are jokers may pass."""
    joker_any_rank: bool = False
    """A following joker may declare any rank, not only one that follows."""
    deadlock_circles: int = 5
    """The game ends once nobody has followed for this many circles."""
    turn_limit: int = 2000
    """The game ends at the first empty pile after this many turns."""

    def __post_init__(self) -> None:
        for name, most in (("deadlock_circles", 100), ("turn_limit", 10_000)):
            if not 1 <= getattr(self, name) <= most:
                raise ValueError(f"{name} must be 1 to {most}, not {getattr(self, name)}")


@cache
def _plays_on(top: Rank | None, joker_any_rank: bool) -> tuple[dict[str, Move], tuple[Move, ...]]:
    """The plain cards, and the joker's declarations, that may be laid on a rank."""
    ranks = RANKS if top is None else top.neighbours
    plain = {text: move for text, move in MOVES.items() if move.rank in ranks and not move.is_joker}
    return plain, tuple(Move(f"JOKER={rank}") for rank in (RANKS if joker_any_rank else ranks))


def legal_moves(hand: tuple[Card, ...], top: Rank | None, rules: Rules) -> tuple[Move, ...]:
    """The moves open to a sorted hand, in order and without duplicates. No `top` is a lead."""
    plain, wild = _plays_on(top, rules.joker_any_rank)
    follows = tuple(dict.fromkeys(filter(None, map(plain.get, hand))))
    if hand[-1] is not JOKER:
        return follows or (PASS,)
    if rules.joker_optional and top is not None and not follows:
        return (*wild, PASS)
    return follows + wild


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
