"""All that the clients sent and were told, for the checker to hold against the store."""

from collections import defaultdict
from dataclasses import dataclass, field
from time import time_ns
from typing import NamedTuple


def now():
    """In microseconds, as the times of events are. The servers share this machine's clock."""
    return time_ns() // 1000


class Span(NamedTuple):
    """A fact came about no earlier than `start`, and a client knew of it by `end`."""

    start: int
    end: int

    @classmethod
    def since(cls, start):
        return cls(start, now())


@dataclass
class GameNotes:
    dealt: Span | None = None
    sent: set = field(default_factory=set)
    """Each is a turn and a move."""
    acknowledged: list = field(default_factory=list)
    """Each is a turn, a move and a span."""
    streamed: dict = field(default_factory=dict)
    """When each encoded event first arrived."""
    answered_late: set = field(default_factory=set)


class Ledger:
    def __init__(self):
        self.games = defaultdict(GameNotes)
        self.moves = 0
        self.feed = []
        self.announced_turns = 0
        self.failovers = []
        """For each, the span from the start of its backup until the old primary had stopped."""
        self.troubles = []
        """The spans in which some replica may have been in trouble."""
        self.clocked = {}
        """For each table with a turn clock, its prompt seats and when the seats left."""
        self.deleted = {}
        self.surprises = []
        """What only a failover can explain: each is a kind, a detail and a span."""
        self.problems = []
        """What nothing can explain: each is a kind and a detail."""

    def acknowledge(self, game_id, turn, move, sent_at):
        self.games[game_id].acknowledged.append((turn, move, Span.since(sent_at)))
        self.moves += 1

    def refused(self, game_id, reason, known_since):
        """A call was refused that was right by all that its client knew."""
        if reason == "INTERNAL":
            self.problems.append(("internal error", game_id))
        else:
            self.surprises.append(("refusal", f"{reason} in {game_id}", Span.since(known_since)))

    def may_be_lost(self, span):
        return any(span.start <= lost.end and span.end >= lost.start for lost in self.failovers)
