"""A seat's view as the line of JSON that a `cmd:` bot reads. docs/bots.md describes it."""

import json
from dataclasses import asdict

from kosyak.engine import (
    CardPlayed,
    GameStarted,
    Happening,
    PileDiscarded,
    PileTaken,
    SeatResigned,
    View,
)


def json_line(view: View, seed: int) -> bytes:
    fields = {
        "game_key": view.game_key,
        "seat": view.seat,
        "seat_to_move": view.seat_to_move,
        "hand": view.hand,
        "legal_moves": view.legal_moves,
        "pile": view.pile,
        "card_counts": view.card_counts,
        "turn": view.turn,
        "dealer": view.dealer,
        "resigned": sorted(view.resigned),
        "discarded_count": view.discarded_count,
        "quiet_turns": view.quiet_turns,
        "turns_to_deadlock": view.turns_to_deadlock,
        "result": None,  # nobody is asked once the game is over
        "rules": asdict(view.rules),
        "history": list(filter(None, map(_event, view.history))),
        "seed": seed,
    }
    return json.dumps(fields, separators=(",", ":")).encode() + b"\n"


def _event(happening: Happening) -> dict[str, object] | None:
    match happening:
        case GameStarted(dealer, card_counts):
            return {"type": "started", "dealer": dealer, "card_counts": card_counts}
        case CardPlayed(seat, move):
            return {"type": "played", "seat": seat, "move": move}
        case PileTaken(seat, cards, rank):
            return {"type": "took", "seat": seat, "cards": cards, "unfollowed_rank": str(rank)}
        case PileDiscarded(seat, cards):
            return {"type": "discarded", "seat": seat, "cards": cards}
        case SeatResigned(seat):
            return {"type": "resigned", "seat": seat}
    return None
