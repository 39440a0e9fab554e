"""Finds the moves of a saved game that cost most, by `strong`'s estimate, and names their kinds."""

from collections import Counter
from dataclasses import dataclass

from kosyak.bots import Knowledge, distinct_moves, win_chances
from kosyak.engine import Move, View
from kosyak.records import Record
from kosyak_cli.review.games import Played

LEAST_COST = 0.01


@dataclass(frozen=True)
class Mistake:
    game: Played
    view: View
    played: Move
    better: Move
    chances: dict[Move, float]

    @property
    def cost(self) -> float:
        return self.chances[self.better] - self.chances[self.played]

    @property
    def is_clear(self) -> bool:
        """Whether it cost a fifth of an even share of the win."""
        return self.cost >= 0.2 / len(self.view.card_counts)

    @property
    def kind(self) -> str:
        view, played, better = self.view, self.played, self.better
        if self.chances[better] == 1:
            return "missed a sure win"
        if played.is_joker != better.is_joker:
            return "spent a joker too soon" if played.is_joker else "kept a joker too long"
        if _is_a_trap(view, better) and not _is_a_trap(view, played):
            return "missed a trap"
        if _answers_lost(view, played) > _answers_lost(view, better):
            return "gave up its last answer to a rank"
        return "followed with the wrong rank" if view.pile else "led the wrong rank"


def views_by_turn(record: Record) -> dict[int, View]:
    """What the seat to move saw. One that resigned on its turn was still asked."""
    views: dict[int, View] = {}
    for game in record.replay():
        if (seat := game.seat_to_move) is not None and seat not in game.resigned:
            views.setdefault(game.turn, game.view(seat, f"saved/{seat}"))
    return views


def mistakes_in(game: Played) -> list[Mistake]:
    """The costliest first."""
    made, found = {each.turn: each.move for each in game.record.moves if each.move}, []
    made.pop(game.resigned_on or 0, None)
    for turn, view in views_by_turn(game.record).items():
        if view.seat == game.seat and turn in made and len(distinct_moves(view)) > 1:
            chances = win_chances(view)
            best = max(chances, key=chances.__getitem__)
            found.append(Mistake(game, view, made[turn], best, chances))
    return sorted((each for each in found if each.cost >= LEAST_COST), key=lambda each: -each.cost)


def _is_a_trap(view: View, move: Move) -> bool:
    players = len(view.card_counts)
    lacks = Knowledge.of(view).lacks[(view.seat + 1) % players]
    return len(view.pile) < players - 1 and bool(move.rank and lacks >= set(move.rank.neighbours))


def _answers_lost(view: View, move: Move) -> int:
    held = Counter(card.rank for card in view.hand)
    answered = move.card.rank.neighbours if move.card else ()
    return sum(sum(held[answer] for answer in led.neighbours) == 1 for led in answered)
