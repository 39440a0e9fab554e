"""Holds each claim of a record against the rules."""

from collections import Counter
from collections.abc import Iterable, Iterator

from kosyak.engine import Card, Deal, EndReason, Game, Result, Rules, commitment
from kosyak.records._parts import DealKind, RecordedMove, RecordError


def check_deal(deal: Deal, kind: DealKind, seed: str | None, committed: str | None) -> None:
    for field, value, needed in (
        ("seed", seed, kind != "arranged"),
        ("commitment", committed, kind == "shuffled"),
    ):
        if needed and not value:
            raise RecordError(f"deal.{field} is missing, but the deal is {kind}")
        if value is not None and not needed:
            raise RecordError(f"deal.{field} is given, but the deal is {kind} and so has none")
    if seed is None:
        return
    if kind == "shuffled" and committed != commitment(seed):
        raise RecordError("deal.commitment is not that of deal.seed: one of them was changed")
    shuffled = Deal.shuffled(len(deal.hands), seed, deal.dealer)
    _check_hands("deal.hands", deal.hands, shuffled.hands, "the seed and dealer give")


def replay(
    deal: Deal, rules: Rules, moves: Iterable[RecordedMove], result: Result
) -> Iterator[Game]:
    game = Game.start(deal, rules)
    yield game
    for index, made in enumerate(moves):
        try:
            game = _after(game, made)
        except ValueError as error:
            where = f"moves[{index}] (turn {made.turn}, seat {made.seat})"
            raise RecordError(f"{where}: {error}") from None
        if game.result and result.reason is EndReason.ABORTED:
            game = game.void()
        yield game
    if game.result is None and result.reason is EndReason.ABORTED:
        game = game.abort()
        yield game
    if game.result is None:
        raise RecordError(
            f"result.reason is {result.reason}, but the moves stop before turn "
            f"{game.turn} with the game still going"
        )
    _check_result(result, game.result)


def _after(game: Game, made: RecordedMove) -> Game:
    if game.result is not None:
        raise RecordError("the game was already over")
    if made.turn != game.turn:
        raise RecordError(f"turn {game.turn} should come next")
    if made.move is None:
        if made.seat in game.resigned:
            raise RecordError("this seat had already resigned")
        return game.resign(made.seat)
    if made.seat != game.seat_to_move:
        raise RecordError(f"seat {game.seat_to_move} was to move")
    if made.move not in game.legal_moves:
        raise RecordError(f"{made.move} is illegal: {_why_illegal(game, made)}")
    return game.play(made.move)


def _why_illegal(game: Game, made: RecordedMove) -> str:
    # The engine's own messages advise a player, which reads oddly of a finished game.
    assert made.move is not None
    if made.move.card is not None and made.move.card not in game.hands[made.seat]:
        return "the seat does not hold that card"
    if not game.pile:
        return "a leader cannot pass"
    if made.move.is_pass:
        return f"the seat could follow {game.pile[-1]} with {game.legal_moves[0]}"
    return f"it does not follow {game.pile[-1]}"


def _check_result(claimed: Result, true: Result) -> None:
    if claimed.reason is not true.reason:
        raise RecordError(f"result.reason is {claimed.reason}, but the moves give {true.reason}")
    if claimed.winners != true.winners:
        raise RecordError(
            f"result.winners is {list(claimed.winners)!s:.40}, "
            f"but the moves give {list(true.winners)}"
        )
    _check_hands("result.hands", claimed.hands, true.hands, "the moves give")


def _check_hands(
    field: str,
    claimed: tuple[tuple[Card, ...], ...],
    true: tuple[tuple[Card, ...], ...],
    source: str,
) -> None:
    if len(claimed) != len(true):
        raise RecordError(f"{field} must have {len(true)} hands, not {len(claimed)}")
    for seat, (said, held) in enumerate(zip(claimed, true, strict=True)):
        faults = [
            f"{verb} {_few(cards.elements())}"
            for verb, cards in (
                ("should not have", Counter(said) - Counter(held)),
                ("lacks", Counter(held) - Counter(said)),
            )
            if cards
        ]
        if faults:
            raise RecordError(f"{field}[{seat}] is not what {source}: it {' and '.join(faults)}")


def _few(cards: Iterable[Card]) -> str:
    listed = list(cards)
    return " ".join(listed[:4]) + (" ..." if len(listed) > 4 else "")
