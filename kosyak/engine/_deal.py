"""The pack and the shuffle. The shuffle is fixed for good, so that any language can check it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import sha256

from kosyak.engine._cards import CARDS, JOKER, Card, in_order

_DECK = (*CARDS.values(), JOKER)
_DECKS_BY_PLAYERS = {2: 1, 3: 2, 4: 2, 5: 3}


def pack(players: int) -> tuple[Card, ...]:
    """Every card at a table of this size, deck after deck."""
    if players not in _DECKS_BY_PLAYERS:
        raise ValueError(f"a game has 2 to 5 players, not {players}")
    return _DECK * _DECKS_BY_PLAYERS[players]


def commitment(seed: str) -> str:
    """What is published before play, to show later that the seed was not changed."""
    return _hash(f"commit/{seed}").hex()


def _hash(text: str) -> bytes:
    return sha256(f"kosyak/1/{text}".encode()).digest()


@dataclass(frozen=True, slots=True, init=False)
class Deal:
    """Each seat's first hand, and who dealt. The rest of the pack is set aside."""

    hands: tuple[tuple[Card, ...], ...]
    """By seat, each sorted."""
    dealer: int
    """The dealer's seat. The seat on its left leads first."""

    def __init__(self, hands: Iterable[Iterable[str]], dealer: int) -> None:
        """A hand is cards, or one string of them: `Deal(["7H JOKER", "8S 2C"], dealer=1)`."""
        held = tuple(
            in_order(map(Card, hand.split() if isinstance(hand, str) else hand)) for hand in hands
        )
        available = Counter(pack(len(held)))
        if not 0 <= dealer < len(held):
            raise ValueError(f"the dealer must be a seat from 0 to {len(held) - 1}, not {dealer}")
        if () in held:
            raise ValueError(f"the hand of seat {held.index(())} is empty")
        for card, count in Counter(card for hand in held for card in hand).items():
            if count > available[card]:
                raise ValueError(
                    f"{card} is dealt {count} times, but the pack for {len(held)} players "
                    f"has {available[card]}"
                )
        object.__setattr__(self, "hands", held)
        object.__setattr__(self, "dealer", dealer)

    @classmethod
    def shuffled(cls, players: int, seed: str, dealer: int | None = None) -> "Deal":
        """The deal that follows from a seed. The seed also draws the dealer, unless given."""
        cards = pack(players)
        order = sorted(range(len(cards)), key=lambda number: _hash(f"card/{number}/{seed}"))
        if dealer is None:
            dealer = int.from_bytes(_hash(f"dealer/{seed}"), "big") % players
        dealt = [cards[number] for number in order[: len(cards) - len(cards) % players]]
        hands = (dealt[(seat - dealer - 1) % players :: players] for seat in range(players))
        return cls(hands, dealer)
