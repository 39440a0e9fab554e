"""record-v1.json stands for the files that users keep. Never regenerate it."""

import json
from dataclasses import replace
from functools import reduce
from operator import getitem
from pathlib import Path

GOLDEN = Path(__file__).parents[1] / "data" / "record-v1.json"
TEXT = GOLDEN.read_text(encoding="utf-8")


def edited(*edits):
    """The golden record with each (dotted path, new value or function of the old one) applied."""
    data = json.loads(TEXT)
    for path, change in edits:
        *parents, last = (int(key) if key.isdigit() else key for key in path.split("."))
        holder = reduce(getitem, parents, data)
        holder[last] = change(holder[last]) if callable(change) else change
    return json.dumps(data)


def with_times(record, times):
    """`times` has the deal's, and then one for each of the record's moves."""
    moves = (replace(made, time=time) for made, time in zip(record.moves, times[1:], strict=True))
    return replace(record, deal_time=times[0], moves=tuple(moves))
