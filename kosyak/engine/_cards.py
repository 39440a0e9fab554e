"""Cards and moves. Each is its own notation: `Card("7H") == "7H"`."""

from collections.abc import Iterable
from enum import IntEnum
from operator import attrgetter
from typing import Any, NoReturn, Self


class Rank(IntEnum):
    """The rank of a card. `str(Rank.QUEEN)` is its notation, `Q`."""

    TWO = 2
    THREE = 3
    FOUR = 4
    FIVE = 5
    SIX = 6
    SEVEN = 7
    EIGHT = 8
    NINE = 9
    TEN = 10
    JACK = 11
    QUEEN = 12
    KING = 13
    ACE = 14
    JOKER = 15

    def __str__(self) -> str:
        if self is Rank.JOKER:
            return "JOKER"
        return str(self.value) if self <= Rank.TEN else self.name[0]

    def __format__(self, spec: str) -> str:
        return format(str(self), spec)

    def __repr__(self) -> str:
        return f"Rank.{self.name}"

    @property
    def neighbours(self) -> tuple["Rank", ...]:
        """The two ranks that follow this one, ascending. A joker has none of its own."""
        return _NEIGHBOURS.get(self, ())


class Suit(IntEnum):
    """The suit of a card, which has no effect on play. `str(Suit.HEARTS)` is `H`."""

    CLUBS = 1
    DIAMONDS = 2
    HEARTS = 3
    SPADES = 4

    def __str__(self) -> str:
        return self.name[0]

    def __format__(self, spec: str) -> str:
        return format(str(self), spec)

    def __repr__(self) -> str:
        return f"Suit.{self.name}"


RANKS: tuple[Rank, ...] = tuple(rank for rank in Rank if rank is not Rank.JOKER)
"""The ring of thirteen ranks, 2 to ace."""

_NEIGHBOURS = {
    rank: tuple(sorted((RANKS[place - 1], RANKS[(place + 1) % len(RANKS)])))
    for place, rank in enumerate(RANKS)
}


class _Notation(str):
    """One of a fixed set of strings, which sorts in the game's order."""

    __slots__ = ("_order",)
    _order: int

    @classmethod
    def _define(cls, text: str, order: int, **fields: object) -> Self:
        value = str.__new__(cls, text)
        for name, field in {"_order": order, **fields}.items():
            object.__setattr__(value, name, field)
        return value

    @classmethod
    def __get_pydantic_core_schema__(cls, _source: object, handler: Any) -> Any:
        """Only pydantic calls this, so the import adds no dependency."""
        from pydantic_core.core_schema import no_info_after_validator_function

        return no_info_after_validator_function(cls, handler.generate_schema(str))

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"a {type(self).__name__} cannot be changed")

    def __delattr__(self, name: str) -> NoReturn:
        self.__setattr__(name, None)

    def __reduce__(self) -> tuple[type[Self], tuple[str]]:
        return type(self), (str(self),)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self)!r})"

    def __lt__(self, other: str) -> bool:
        return self._order < type(self)(other)._order

    def __gt__(self, other: str) -> bool:
        return self._order > type(self)(other)._order

    def __le__(self, other: str) -> bool:
        return not self > other

    def __ge__(self, other: str) -> bool:
        return not self < other


class Card(_Notation):
    """A card, such as `Card("7H")`, `Card("10S")` or `Card("JOKER")`.

    It is a string, equal to its notation, but sorts by rank and then suit. Any other notation
    raises `ValueError`.
    """

    __slots__ = ("is_joker", "rank", "suit")
    rank: Rank
    """`Rank.JOKER` for a joker."""
    suit: Suit | None
    """None for a joker."""
    is_joker: bool
    """Whether this is a joker."""

    def __new__(cls, notation: str) -> "Card":
        try:
            return CARDS[notation]
        except (KeyError, TypeError):
            raise ValueError(
                f"{notation!r:.40} is not a card: write one like 7H, 10S, QD or JOKER"
                + _about_its_letters(notation)
            ) from None


class Move(_Notation):
    """What a seat does in its turn, such as `Move("7H")`, `Move("JOKER=8")` or `Move("pass")`.

    It is a string, equal to its notation. Any other notation raises `ValueError`.
    """

    __slots__ = ("card", "is_joker", "is_pass", "rank")
    card: Card | None
    """The card that is laid. None for a pass."""
    rank: Rank | None
    """The rank that the next seat must follow: a joker's declared one. None for a pass."""
    is_joker: bool
    """Whether the move plays a joker."""
    is_pass: bool
    """Whether the move is a pass."""

    def __new__(cls, notation: str) -> "Move":
        try:
            return MOVES[notation]
        except (KeyError, TypeError):
            raise ValueError(
                f"{notation!r:.40} is not a move: write one like 7H, 10S, JOKER=8 or pass"
                + _about_its_letters(notation)
            ) from None


def _about_its_letters(notation: object) -> str:
    """A Cyrillic С looks just like the C of clubs."""
    return "" if str(notation).isascii() else ", in Latin letters only"


def _define_cards() -> dict[str, Card]:
    faces = [(f"{rank}{suit}", rank, suit) for rank in RANKS for suit in Suit]
    return {
        text: Card._define(text, order, rank=rank, suit=suit, is_joker=suit is None)
        for order, (text, rank, suit) in enumerate([*faces, ("JOKER", Rank.JOKER, None)])
    }


def _define_moves() -> dict[str, Move]:
    plain = [(text, card, card.rank) for text, card in CARDS.items() if not card.is_joker]
    wild = [(f"JOKER={rank}", JOKER, rank) for rank in RANKS]
    return {
        text: Move._define(
            text, order, card=card, rank=rank, is_joker=card is JOKER, is_pass=card is None
        )
        for order, (text, card, rank) in enumerate([*plain, *wild, ("pass", None, None)])
    }


CARDS = _define_cards()
JOKER = Card("JOKER")
"""The joker, as a card in a hand. To play it, declare a rank: `Move("JOKER=8")`."""
MOVES = _define_moves()
PASS = Move("pass")
"""The move of a seat that does not follow, and so takes the pile."""


def in_order(cards: Iterable[Card]) -> tuple[Card, ...]:
    return tuple(sorted(cards, key=attrgetter("_order")))
