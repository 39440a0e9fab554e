"""Whole games from a separate, model-written implementation of the rules."""

import json
from pathlib import Path

GAMES = [
    json.loads(line)
    for line in (Path(__file__).parent / "data" / "games.jsonl").read_text().splitlines()
]
