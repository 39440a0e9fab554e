"""The policy and value network. The same code runs on NumPy arrays and on PyTorch tensors.

Every rank is treated alike and hears only from its two neighbours and from the table as a whole,
so what is learnt about one position holds for its 26 rotations and reflections.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from kosyak.bots.strong_play.features import RING

Tensor = Any
BLOCKS = 4
NEIGHBOURS = sum(np.roll(np.eye(RING, dtype=np.float32), step, axis=0) for step in (1, -1))


def evaluate(
    weights: Mapping[str, Tensor],
    by_rank: Tensor,
    table: Tensor,
    relu: Callable[[Tensor], Tensor] = lambda values: np.maximum(values, 0),
    neighbours: Tensor = NEIGHBOURS,
) -> tuple[Tensor, Tensor, Tensor]:
    """Scores for plays, [rank, batch, plain or joker], for a pass, and the chance to win."""
    table = relu(table @ weights["table"] + weights["table_bias"])
    ranks = relu(by_rank @ weights["rank"] + table @ weights["table_to_rank"])
    for block in range(BLOCKS):
        beside = (neighbours @ ranks.reshape(RING, -1)).reshape(ranks.shape)
        heard = ranks @ weights[f"own{block}"]
        heard += beside @ weights[f"beside{block}"]
        heard += table @ weights[f"spread{block}"] + weights[f"rank_bias{block}"]
        ranks = ranks + relu(heard)
        pooled = (ranks.sum(0) / RING) @ weights[f"pool{block}"]
        table = table + relu(pooled + table @ weights[f"table{block}"] + weights[f"bias{block}"])
    summary = relu(table @ weights["summary"]) @ weights["summary_out"]
    # Many of a rank's inputs are chances, and the table says what each of those outcomes is worth.
    expected = (by_rank * (table @ weights["worth"])).sum(-1)[..., None]
    return ranks @ weights["plays"] + expected, summary[:, 0], summary[:, 1]
