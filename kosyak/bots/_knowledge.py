"""What a seat can be sure of, worked out from its view alone."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from kosyak.bots._sampling import share_out
from kosyak.engine import (
    Card,
    CardPlayed,
    Deal,
    Game,
    PileDiscarded,
    PileTaken,
    Rank,
    View,
    legal_moves,
    pack,
)
from kosyak.internal.options import require_known

_KNOWN_OPTIONS = {"joker_optional", "joker_any_rank", "deadlock_circles", "turn_limit"}
_PLACE_IN_DECK = {card: place for place, card in enumerate(pack(2))}


class _Cards:
    """Follows each card through the history. `room` and `ruled_out` end with the set-aside."""

    def __init__(self, view: View) -> None:
        seats = range(len(view.card_counts))
        self.held: list[Counter[Card]] = [Counter() for _ in seats]
        self.dealt: list[list[Card]] = [[] for _ in seats]
        self.gone: list[Card] = []
        self.unseen = Counter(pack(len(seats)))
        # A hand gains cards only in the open, so a rank ruled out of its hidden part stays out.
        self.ruled_out: list[set[Rank]] = [set() for _ in range(len(seats) + 1)]

        for event in view.history:
            if isinstance(event, CardPlayed) and event.move.card:
                if not self.held[event.seat][event.move.card]:
                    self._place(event.seat, [event.move.card])
                self.held[event.seat][event.move.card] -= 1
            elif isinstance(event, PileTaken):
                self.held[event.seat].update(event.cards)
                self.ruled_out[event.seat].update(event.unfollowed_rank.neighbours)
                if not view.rules.joker_optional:
                    self.ruled_out[event.seat].add(Rank.JOKER)
            elif isinstance(event, PileDiscarded):
                self.gone += event.cards
        shown = dict(enumerate(view.result.hands)) if view.result else {}
        for seat, hand in {**shown, view.seat: view.hand}.items():
            self._place(seat, (Counter(hand) - self.held[seat]).elements())

        self.room = [view.card_counts[seat] - self.held[seat].total() for seat in seats]
        self.room.append(self.unseen.total() - sum(self.room))
        while any(self._deduce(seat) for seat in seats):
            pass

    def candidates(self, seat: int) -> list[Card]:
        """The unseen cards that may be in this hand."""
        cards = self.unseen.elements() if self.room[seat] else ()
        return [card for card in cards if card.rank not in self.ruled_out[seat]]

    def _deduce(self, seat: int) -> bool:
        """Places the cards that fit nowhere else, or without which the hand cannot be filled."""
        cards = self.candidates(seat)
        if len(cards) > self.room[seat]:
            others = (place for place, room in enumerate(self.room) if room and place != seat)
            nowhere_else = set(Rank).intersection(*(self.ruled_out[place] for place in others))
            cards = [card for card in cards if card.rank in nowhere_else]
        self._place(seat, cards)
        self.room[seat] -= len(cards)
        return bool(cards)

    def _place(self, seat: int, cards: Iterable[Card]) -> None:
        for card in cards:
            self.unseen[card] -= 1
            self.held[seat][card] += 1
            self.dealt[seat].append(card)


@dataclass(frozen=True, slots=True)
class Knowledge:
    """Everything certain about the cards. Make one with `Knowledge.of(view)`."""

    held: tuple[tuple[Card, ...], ...]
    """By seat: the cards known to be in that hand."""
    lacks: tuple[frozenset[Rank], ...]
    """By seat: the ranks, `Rank.JOKER` too, of which that hand is known to hold none."""
    gone: tuple[Card, ...]
    """Discarded, never to return."""
    unseen: tuple[Card, ...]
    """The cards whose place is not known: in some other hand, or set aside."""
    _view: View = field(repr=False)
    _cards: _Cards = field(repr=False, compare=False)

    @classmethod
    def of(cls, view: View) -> "Knowledge":
        """Works out what follows from the seat's hand and the game's history."""
        require_known(view.rules, _KNOWN_OPTIONS, "Knowledge")
        cards = _Cards(view)
        held = tuple(_in_order(hand.elements()) for hand in cards.held)
        lacks = tuple(
            frozenset(Rank) - {card.rank for card in (*hand, *cards.candidates(seat))}
            for seat, hand in enumerate(held)
        )
        return cls(
            held, lacks, _in_order(cards.gone), _in_order(cards.unseen.elements()), view, cards
        )

    def sample(self) -> Game:
        """A game that would have looked just the same to this seat, with the unseen cards guessed.

        All deals that fit are about equally likely: it infers nothing from which cards the players
        chose. It draws on the `random` module, which the arena seeds.
        """
        view, cards = self._view, self._cards
        *guessed, _set_aside = share_out(self.unseen, cards.room, cards.ruled_out)
        hands = tuple(_in_order((*a, *b)) for a, b in zip(self.held, guessed, strict=True))
        first_hands = (a + b for a, b in zip(cards.dealt, guessed, strict=True))
        mover, top = view.seat_to_move, view.pile[-1].rank if view.pile else None
        return Game(
            deal=Deal(first_hands, view.dealer),
            rules=view.rules,
            hands=hands,
            seat_to_move=mover,
            legal_moves=() if mover is None else legal_moves(hands[mover], top, view.rules),
            history=view.history,
            pile=view.pile,
            turn=view.turn,
            quiet_turns=view.quiet_turns,
            discarded_count=view.discarded_count,
            resigned=view.resigned,
            result=view.result,
        )


def _in_order(cards: Iterable[Card]) -> tuple[Card, ...]:
    return tuple(sorted(cards, key=_PLACE_IN_DECK.__getitem__))
