"""What the known cards settle by the end of this trick, whatever the unseen ones are."""

from contextlib import suppress
from dataclasses import replace
from functools import cache

from kosyak.bots import Knowledge
from kosyak.engine import JOKER, PASS, Deal, Game, Move, Rank, View, legal_moves

_Endings = frozenset[tuple[int, ...] | None]
"""The winners of each way in which the trick may go, with None if the game goes on."""
_ANY_DEAL = Deal(["2C", "2D"], 0)


def bounds(view: View) -> dict[Move, tuple[float, float]]:
    """For each legal move, the least and the most that the seat's share of the win can be."""
    turns_left = min(view.turns_to_deadlock, view.rules.turn_limit - view.turn)
    if min(view.card_counts) <= 2 or turns_left <= len(view.card_counts):
        with suppress(ValueError):  # under a rule option that `Knowledge` does not know
            return _bounds(view, Knowledge.of(view))
    return dict.fromkeys(view.legal_moves, (0, 1))


def _bounds(view: View, known: Knowledge) -> dict[Move, tuple[float, float]]:
    seen: dict[object, _Endings] = {}

    @cache
    def may_pass(seat: int, top: Rank | None) -> bool:
        if PASS not in legal_moves(known.held[seat], top, view.rules):
            return False
        idle = [
            card
            for card in known.unseen
            if card.rank not in known.lacks[seat] and PASS in legal_moves([card], top, view.rules)
        ]
        return len(idle) >= view.card_counts[seat] - len(known.held[seat])

    def endings(game: Game) -> _Endings:
        if (seat := game.seat_to_move) is None:
            return frozenset([game.result.winners if game.result else None])
        if not game.pile:  # Whoever leads the next trick with its last card goes out too.
            is_last = len(game.hands[seat]) == 1
            return endings(_after(game, Move("2C"))) if is_last else frozenset([None])
        if (key := (seat, top := game.pile[-1].rank)) not in seen:
            hidden = [card for card in known.unseen if card.rank not in known.lacks[seat]]
            hidden *= len(known.held[seat]) < view.card_counts[seat]
            sure = {move.rank for move in legal_moves(known.held[seat], top, view.rules)}
            moves = legal_moves([*known.held[seat], *hidden], top, view.rules)
            by_rank = {move.rank: move for move in moves if move.card}
            ways = {rank: endings(_after(game, move)) for rank, move in by_rank.items()}
            # A seat that is sure to be able to win is expected to.
            won = [way for rank, way in ways.items() if rank in sure and way == {(seat,)}]
            if may_pass(seat, top):
                ways[None] = endings(_after(game, PASS))
            seen[key] = won[0] if won else frozenset().union(*ways.values())
        return seen[key]

    def shares(move: Move) -> tuple[float, float]:
        ends = endings(_after(now, move))
        possible = [(view.seat in each) / len(each) for each in ends if each]
        return (0, 1) if None in ends else (min(possible), max(possible))

    # The engine ends a game by the sizes of the hands alone, so any cards can fill them.
    hands = tuple((JOKER,) * count for count in view.card_counts)
    position = view.pile, view.turn, view.quiet_turns, view.discarded_count, view.resigned
    now = Game(_ANY_DEAL, view.rules, hands, view.seat, (), (), *position)
    by_rank = {move.rank: shares(move) for move in {m.rank: m for m in view.legal_moves}.values()}
    return {move: by_rank[move.rank] for move in view.legal_moves}


def _after(game: Game, move: Move) -> Game:
    hands = tuple(
        (move.card, *hand[1:]) if move.card and seat == game.seat_to_move else hand
        for seat, hand in enumerate(game.hands)
    )
    return replace(game, hands=hands, legal_moves=(move,)).play(move)
