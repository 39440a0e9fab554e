"""How cards look."""

from collections.abc import Container, Iterable

from rich.text import Text

from kosyak.engine import Card, Move, Suit

_SYMBOLS = {Suit.CLUBS: "♣", Suit.DIAMONDS: "♦", Suit.HEARTS: "♥", Suit.SPADES: "♠"}
_COLOURS = {Suit.DIAMONDS: "red", Suit.HEARTS: "red", None: "magenta"}


def face(shown: Card | Move) -> Text:
    """`7♥`, `JOKER` or, once played, `JOKER=8`."""
    card = shown.card if isinstance(shown, Move) else shown
    if card is None:
        return Text("pass")
    label = str(shown) if card.suit is None else f"{card.rank}{_SYMBOLS[card.suit]}"
    return Text.assemble((label, f"bold {_COLOURS.get(card.suit, '')}"))


def faces(cards: Iterable[Card | Move]) -> Text:
    return Text(" ").join(map(face, cards))


def hand_with_playable(hand: Iterable[Card], playable: Container[Card | None]) -> Text:
    return Text(" ").join(
        face(card) if card in playable else Text(face(card).plain, "dim") for card in hand
    )
