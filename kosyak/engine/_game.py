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
    """The hands as they were dealt, and the dealer."""
    rules: Rules
    """The options in force."""
    hands: tuple[tuple[Card, ...], ...] = field(repr=False)
    """What each seat holds now."""
    seat_to_move: int | None
    """Whose turn it is. None once the game is over."""
    legal_moves: tuple[Move, ...] = field(repr=False)
    """The moves open to the seat to move."""
    history: tuple[Happening, ...] = field(repr=False)
    """Everything that has happened, from `GameStarted` on."""
    pile: tuple[Move, ...] = ()
    """The cards on the table, oldest first. Empty when the seat to move leads."""
    turn: int = 1
    """The number of moves made, plus 1."""
    quiet_turns: int = 0
    """Leads and passes since the last follow."""
    discarded_count: int = 0
    """How many cards have left the game."""
    resigned: frozenset[int] = frozenset()
    """The seats that have resigned."""
    result: Result | None = None
    """None until the game is over."""

    @classmethod
    def start(cls, deal: Deal, rules: Rules | None = None) -> "Game":
        """The game before its first move, which the seat on the dealer's left makes."""
        rules = rules or Rules()
        leader = (deal.dealer + 1) % len(deal.hands)
        started = GameStarted(deal.dealer, tuple(map(len, deal.hands)))
        leads = legal_moves(deal.hands[leader], None, rules)
        return cls(deal, rules, deal.hands, leader, leads, (started,))

    def play(self, move: str) -> "Game":
        """The game after the seat to move has led, followed or passed. Raises `IllegalMove`."""
        move, seat = Move(move), self._seat_in_live_game()
        if move not in self.legal_moves:
            raise explain(move, self.hands[seat], self.pile, self.legal_moves)
        game = self._take_pile(seat) if move.card is None else self._lay(seat, move, move.card)

        if not game.hands[seat]:
            return game._ended(EndReason.WENT_OUT)
        if move.is_pass and game.quiet_turns >= self.rules.deadlock_circles * len(self.hands):
            return game._ended(EndReason.DEADLOCK)
        if not game.pile and self.turn >= self.rules.turn_limit:
            return game._ended(EndReason.TURN_LIMIT)
        return game

    def resign(self, seat: int) -> "Game":
        """The game after a seat gives up. It cannot win, but `play` must still play its cards."""
        self._seat_in_live_game()
        self._check_seat(seat)
        if seat in self.resigned:
            return self
        resigned = self.resigned | {seat}
        game = replace(self, resigned=resigned, history=(*self.history, SeatResigned(seat)))
        return game._ended(EndReason.RESIGNATION) if len(resigned) == len(self.hands) - 1 else game

    def abort(self) -> "Game":
        """The game stopped where it is, with no winner."""
        self._seat_in_live_game()
        return self._ended(EndReason.ABORTED)

    def void(self) -> "Game":
        """A finished game as aborted: every move stands, but nobody has won."""
        if self.result is None:
            raise ValueError("the game is not over: abort it instead")
        return replace(self, history=self.history[:-1])._ended(EndReason.ABORTED)

    def view(self, seat: int, game_key: str = "") -> View:
        """What one seat may know of the game."""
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
            game_key=game_key,
        )

    def _lay(self, seat: int, move: Move, card: Card) -> "Game":
        """A lead or a follow. Once every seat has a card in the pile, it is discarded."""
        place = self.hands[seat].index(card)
        hand = self.hands[seat][:place] + self.hands[seat][place + 1 :]
        pile, played = (*self.pile, move), _card_played(seat, move)
        quiet_turns = 0 if self.pile else self.quiet_turns + 1
        if len(pile) < len(self.hands):
            return self._next_turn(seat, hand, pile, quiet_turns, (played,))
        discarded = PileDiscarded(seat, _cards_of(pile))
        return self._next_turn(seat, hand, (), quiet_turns, (played, discarded), len(pile))

    def _take_pile(self, seat: int) -> "Game":
        """A pass: the seat takes the whole pile into its hand."""
        cards, unfollowed = _cards_of(self.pile), self.pile[-1].rank
        assert unfollowed is not None
        hand, taken = in_order(self.hands[seat] + cards), PileTaken(seat, cards, unfollowed)
        return self._next_turn(seat, hand, (), self.quiet_turns + 1, (taken,))

    def _next_turn(
        self,
        seat: int,
        hand: tuple[Card, ...],
        pile: tuple[Move, ...],
        quiet_turns: int,
        happened: tuple[Happening, ...],
        discarded: int = 0,
    ) -> "Game":
        """Play goes to the left, but a seat that has discarded the pile leads."""
        hands = (*self.hands[:seat], hand, *self.hands[seat + 1 :])
        next_seat = seat if discarded else (seat + 1) % len(hands)
        return Game(  # by position, since `replace` would slow every move
            self.deal,
            self.rules,
            hands,
            next_seat,
            legal_moves(hands[next_seat], pile[-1].rank if pile else None, self.rules),
            self.history + happened,
            pile,
            self.turn + 1,
            quiet_turns,
            self.discarded_count + discarded,
            self.resigned,
        )

    def _check_seat(self, seat: int) -> None:
        if not 0 <= seat < len(self.hands):
            raise ValueError(f"this game has seats 0 to {len(self.hands) - 1}, not {seat}")

    def _seat_in_live_game(self) -> int:
        if self.seat_to_move is None:
            raise IllegalMove("GAME_OVER", "the game is over")
        return self.seat_to_move

    def _ended(self, reason: EndReason) -> "Game":
        """Of the seats that have not resigned, those with the fewest cards win."""
        counts = {s: len(hand) for s, hand in enumerate(self.hands) if s not in self.resigned}
        fewest = None if reason is EndReason.ABORTED else min(counts.values())
        result = Result(reason, tuple(s for s in counts if counts[s] == fewest), self.hands)
        history = (*self.history, GameEnded(result))
        return replace(self, seat_to_move=None, legal_moves=(), history=history, result=result)


def _cards_of(pile: tuple[Move, ...]) -> tuple[Card, ...]:
    return tuple([move.card for move in pile if move.card is not None])
