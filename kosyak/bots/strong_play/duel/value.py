"""A network that guesses the leader's chance in a microsecond or two.

Its first layer looks up every stretch of the ring of ranks in a table, and adds up what it finds.
Each stretch is read in both directions, so rotating or reflecting the ranks changes nothing.
"""

from collections.abc import Callable, Mapping

import numpy as np

from kosyak.bots.strong_play.duel import tricks
from kosyak.bots.strong_play.duel.tricks import HAND, JOKER, Numbers, Rows
from kosyak.bots.strong_play.features import RING, Floats
from kosyak.bots.strong_play.network import Tensor

_STRETCHES = (
    # Each as (hand, steps along the ring). First a chain of ranks that answer one another,
    ((0, 0), (1, 1), (0, 2), (1, 3), (0, 4), (1, 5)),
    # and then three ranks in both hands, which shows what a pass would change.
    ((0, 0), (1, 0), (0, 1), (1, 1), (0, 2), (1, 2)),
)
_MOST = 3
"""Four cards of a rank are read as three."""
PATTERNS = (_MOST + 1) ** 6
_MOST_CARDS, _MOST_LEAD, _MOST_PASSES, _MOST_TRICKS = 35, 12, 6, 32
_FACTS = (
    (3, 3, 2),
    (_MOST_CARDS + 1, 3),
    (_MOST_CARDS + 1, 3),
    (2 * _MOST_LEAD + 1, _MOST_PASSES + 1),
    (_MOST_PASSES + 1, _MOST_PASSES + 1),
    (2 * _MOST_LEAD + 1, _MOST_TRICKS + 1),
    (2, _MOST_TRICKS + 1),
)
_FIRST_ROWS = np.cumsum([0, *(np.prod(shape) for shape in _FACTS)])
TABLES = {"chains": PATTERNS, "pairs": PATTERNS, "facts": int(_FIRST_ROWS[-1])}
"""How many rows each table has."""


def _digits() -> Floats:
    """[stretch, column]: what one card in that column adds to the stretch's pattern number."""
    digits = np.zeros((len(_STRETCHES), 2, RING, 2 * HAND), np.float32)
    for kind, backwards, start in np.ndindex(digits.shape[:3]):
        for place, (hand, steps) in enumerate(_STRETCHES[kind]):
            rank = (start - steps if backwards else start + steps) % RING
            digits[kind, backwards, start, hand * HAND + rank] = (_MOST + 1) ** place
    return digits.reshape(-1, 2 * HAND)


_DIGITS = _digits()


def rows_to_add(positions: Rows) -> dict[str, Numbers]:
    """For each table, [look-up, position]: the row."""
    counts = np.minimum(positions[:, : 2 * HAND], _MOST).astype(np.float32)
    chains, pairs = (_DIGITS @ counts.T).astype(np.intp).reshape(2, 2 * RING, -1)
    mine, theirs = tricks.hand_sizes(positions)
    my_jokers, their_jokers = positions[:, JOKER], positions[:, HAND + JOKER]
    tricks_left = positions[:, tricks.TRICKS_LEFT]
    facts = (
        (my_jokers, their_jokers, positions[:, tricks.JOKER_OPTIONAL]),
        (mine, my_jokers),
        (theirs, their_jokers),
        (mine - theirs + _MOST_LEAD, positions[:, tricks.PASSES_LEFT]),
        (positions[:, tricks.CIRCLES], positions[:, tricks.PASSES_LEFT]),
        (mine - theirs + _MOST_LEAD, tricks_left),
        (np.minimum(mine, theirs) > tricks_left, tricks_left),
    )
    rows = [np.ravel_multi_index(*fact, mode="clip") for fact in zip(facts, _FACTS, strict=True)]
    return {"chains": chains, "pairs": pairs, "facts": np.array(rows) + _FIRST_ROWS[:-1, None]}


def _add_rows(table: Tensor, rows: Numbers) -> Tensor:
    total = table.take(rows[0], axis=0)
    for more in rows[1:]:
        total += table.take(more, axis=0)
    return total


def log_odds(
    weights: Mapping[str, Tensor],
    positions: Rows,
    add_rows: Callable[[Tensor, Numbers], Tensor] = _add_rows,
    relu: Callable[[Tensor], Tensor] = lambda values: np.maximum(values, 0),
) -> Tensor:
    """[position, 2]: the leader's log-odds if it is `strong`, and if it is the opponent."""
    hidden, *more = (
        add_rows(weights[name], rows) @ weights[f"from_{name}"]
        for name, rows in rows_to_add(positions).items()
    )
    for part in more:
        hidden += part
    hidden = relu(relu(hidden) @ weights["layer1"] + weights["bias1"])
    hidden = relu(hidden @ weights["layer2"] + weights["bias2"])
    return hidden @ weights["out"]
