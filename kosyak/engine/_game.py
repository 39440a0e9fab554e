"""The true state of a game, and how a move changes it."""

from dataclasses import dataclass, field, replace
from functools import cache

from kosyak.engine._cards import Card, Move, in_order
from kosyak.engine._deal import Deal
from kosyak.engine._events import (
    CardPlayed,
    EndReason,
    GameEnded,
    GameStarted,
    Happening,
    PileDiscarded,
    PileTaken,
    Result,
    SeatResigned,
)
from kosyak.engine._rules import IllegalMove, Rules, explain, legal_moves
from kosyak.engine._view import View

# A few hundred values in all, so every game's history shares them.
_card_played = cache(CardPlayed)


@dataclass(frozen=True, slots=True)
class Game:
    """A game with every hand in it. Begin with `Game.start`; each change returns a new game."""

    deal: Deal = field(repr=False)
    rules: Rules
    hands: tuple[tuple[Card, ...], ...] = field(repr=False)
    seat_to_move: int | None
    legal_moves: tuple[Move, ...] = field(repr=False)
    """For the seat to move."""
    history: tuple[Happening, ...] = field(repr=False)
    pile: tuple[Move, ...] = ()
    turn: int = 1
    quiet_turns: int = 0
    discarded_count: int = 0
    resigned: frozenset[int] = frozenset()
    result: Result | None = None

    @classmethod
    def start(cls, deal: Deal, rules: Rules | None = None) -> "Game":
        rules = rules or Rules()
        leader = (deal.dealer + 1) % len(deal.hands)
        started = GameStarted(deal.dealer, tuple(map(len, deal.hands)))
        leads = legal_moves(deal.hands[leader], None, rules)
        return cls(deal, rules, deal.hands, leader, leads, (started,))

    def play(self, move: str) -> "Game":
        """Makes a move, a pass too, for the seat to move. Raises `IllegalMove`."""
        move, seat = Move(move), self._seat_in_live_game()
        hand, players = self.hands[seat], len(self.hands)
        if move not in self.legal_moves:
            raise explain(move, hand, self.pile, self.legal_moves)

        happened: tuple[Happening, ...]
        pile: tuple[Move, ...] = ()
        next_seat, discarded = (seat + 1) % players, self.discarded_count
        quiet_turns = 0 if self.pile and not move.is_pass else self.quiet_turns + 1
        if move.card is None:
            taken, unfollowed = _cards_of(self.pile), self.pile[-1].rank
            assert unfollowed is not None
            hand, happened = in_order(hand + taken), (PileTaken(seat, taken, unfollowed),)
        else:
            place = hand.index(move.card)
            hand, happened = hand[:place] + hand[place + 1 :], (_card_played(seat, move),)
            pile = (*self.pile, move)
            if len(pile) == players:
                happened += (PileDiscarded(seat, _cards_of(pile)),)
                pile, next_seat, discarded = (), seat, discarded + players

        hands = (*self.hands[:seat], hand, *self.hands[seat + 1 :])
        game = Game(
            self.deal,
            self.rules,
            hands,
            next_seat,
            legal_moves(hands[next_seat], move.rank if pile else None, self.rules) if hand else (),
            self.history + happened,
            pile,
            self.turn + 1,
            quiet_turns,
            discarded,
            self.resigned,
        )
        if not hand:
            return game._ended(EndReason.WENT_OUT)
        if move.is_pass and quiet_turns >= self.rules.deadlock_circles * players:
            return game._ended(EndReason.DEADLOCK)
        if not pile and self.turn >= self.rules.turn_limit:
            return game._ended(EndReason.TURN_LIMIT)
        return game

    def resign(self, seat: int) -> "Game":
        """The seat can no longer win. Its cards must still be played, with `play`."""
        self._seat_in_live_game()
        self._check_seat(seat)
        if seat in self.resigned:
            return self
        resigned = self.resigned | {seat}
        game = replace(self, resigned=resigned, history=(*self.history, SeatResigned(seat)))
        return game._ended(EndReason.RESIGNATION) if len(resigned) == len(self.hands) - 1 else game

    def abort(self) -> "Game":
        """Ends the game with no winner."""
        self._seat_in_live_game()
        return self._ended(EndReason.ABORTED)

    def view(self, seat: int) -> View:
        self._check_seat(seat)
        return View(
            rules=self.rules,
            dealer=self.deal.dealer,
            turn=self.turn,
            seat_to_move=self.seat_to_move,
            card_counts=tuple(map(len, self.hands)),
            resigned=self.resigned,
            pile=self.pile,
            discarded_count=self.discarded_count,
            quiet_turns=self.quiet_turns,
            result=self.result,
            history=self.history,
            seat=seat,
            hand=self.hands[seat],
            legal_moves=self.legal_moves if seat == self.seat_to_move else (),
        )

    def _check_seat(self, seat: int) -> None:
        if not 0 <= seat < len(self.hands):
            raise ValueError(f"this game has seats 0 to {len(self.hands) - 1}, not {seat}")

    def _seat_in_live_game(self) -> int:
        if self.seat_to_move is None:
            raise IllegalMove("GAME_OVER", "the game is over")
        return self.seat_to_move

    def _ended(self, reason: EndReason) -> "Game":
        counts = {s: len(hand) for s, hand in enumerate(self.hands) if s not in self.resigned}
        fewest = None if reason is EndReason.ABORTED else min(counts.values())
        result = Result(reason, tuple(s for s in counts if counts[s] == fewest), self.hands)
        history = (*self.history, GameEnded(result))
        return replace(self, seat_to_move=None, legal_moves=(), history=history, result=result)


def _cards_of(pile: tuple[Move, ...]) -> tuple[Card, ...]:
    return tuple([move.card for move in pile if move.card is not None])
