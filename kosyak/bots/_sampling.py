"""Deals cards at random to hands that each refuse some ranks."""

from collections.abc import Sequence, Set
from random import choices, random, sample, shuffle

from kosyak.engine import Card, Rank

_SWAPS_A_CARD = 3


def share_out(
    cards: Sequence[Card], sizes: Sequence[int], refused: Sequence[Set[Rank]]
) -> list[list[Card]]:
    """Hands of these sizes. Every deal that fits can come up, and all about equally often."""
    hands: list[list[Card]] = [[] for _ in sizes]
    free_places = [hand for hand, size in enumerate(sizes) for _ in range(size)]
    shuffle(free_places)
    misfits: list[Card] = []
    for card, hand in zip(cards, free_places, strict=True):
        (misfits if card.rank in refused[hand] else hands[hand]).append(card)

    def find_room(card: Card, tried: set[int]) -> bool:
        """Puts the card in a hand, pushing a chain of other cards on if it has to."""
        welcoming = [h for h in range(len(hands)) if h not in tried and card.rank not in refused[h]]
        shuffle(welcoming)
        tried.update(welcoming)
        for hand in welcoming:
            if len(hands[hand]) < sizes[hand]:
                hands[hand].append(card)
                return True
        for hand in welcoming:
            for place in sample(range(sizes[hand]), sizes[hand]):
                if find_room(hands[hand][place], tried):
                    hands[hand][place] = card
                    return True
        return False

    if not all(find_room(card, set()) for card in misfits):
        raise ValueError("no deal fits this view: its history is not that of a real game")

    # The repair favours some deals; random swaps even that out.
    if any(refused[hand] for hand in set(free_places)):
        swaps = _SWAPS_A_CARD * len(cards)
        for a, b in zip(choices(free_places, k=swaps), choices(free_places, k=swaps), strict=True):
            i, j = int(random() * sizes[a]), int(random() * sizes[b])
            if hands[a][i].rank not in refused[b] and hands[b][j].rank not in refused[a]:
                hands[a][i], hands[b][j] = hands[b][j], hands[a][i]
    return hands
