"""Fills in what store format 3 adds: how each seat left a game, and the live games' times."""

from bisect import bisect_right
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate

from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._store.database import ForEach, Row, Script, Together
from kosyak_service._table.encoding import events, stored_pb2

_GAMES_A_PAGE = 100
_GAMES = """SELECT g.id, g.setup, g.facts, g.created_at, t.due_at, t.active_at, t.clock_from,
        t.position
    FROM kosyak_games g LEFT JOIN kosyak_tables t ON t.id = substr(g.id, 1, 24) AND t.game_id = g.id
    WHERE g.id > $1 ORDER BY g.id LIMIT $2"""
_EVENTS = "SELECT game_id, events FROM kosyak_events WHERE game_id >= $1 AND game_id <= $2"
_SET_FACTS = "UPDATE kosyak_games SET facts = $2 WHERE id = $1"
_SET_TIMES = "UPDATE kosyak_tables SET present = $2, due_at = $3, active_at = $4 WHERE id = $1"
_DEPARTURES = {pb.MOVER_CLOCK: pb.DEPARTURE_TIMED_OUT, pb.MOVER_HOST: pb.DEPARTURE_REMOVED}


class _Pauses:
    """Format 2's record of the times that no clock counted."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self._spans: list[tuple[int, int]] = []
        for began, ended in sorted(map(tuple, rows)):
            if self._spans and began <= self._spans[-1][1]:
                began, earlier_end = self._spans.pop()
                ended = max(ended, earlier_end)
            self._spans.append((began, ended))
        self._sums = [0, *accumulate(ended - began for began, ended in self._spans)]

    def moved_on(self, time: int) -> int:
        """Later by all the pauses since."""
        first = bisect_right(self._spans, time, key=lambda span: span[1])
        begun = max(0, time - self._spans[first][0]) if first < len(self._spans) else 0
        return time + self._sums[-1] - self._sums[first] - begun


def fill_in() -> Script[None]:
    # Lane 0's clock stands at the last time at which any server was up.
    yield "UPDATE kosyak_tables SET keeper = 0 WHERE active_at IS NOT NULL", ()
    pauses, after = _Pauses((yield "SELECT began_at, ended_at FROM kosyak_pauses", ())), ""
    while games := (yield _GAMES, (after, _GAMES_A_PAGE)):
        logs: dict[str, list[bytes]] = {game[0]: [] for game in games}
        for game_id, some in (yield _EVENTS, (games[0][0], after := games[-1][0])):
            logs.get(game_id, []).append(some)
        facts, times = [], []
        for game_id, setup, old_facts, created_at, due_at, active_at, *turn in games:
            # A damaged game stays as it is, and must not stop the others.
            with suppress(Exception):
                stored = stored_pb2.Setup.FromString(setup)
                log = pb.StreamEventsResponse.FromString(events.joined(logs[game_id])).events
                rare = [
                    e for e in log if not (e.HasField("card_played") or e.HasField("pile_taken"))
                ]
                rare.sort(key=lambda event: event.sequence)
                if active_at is not None:
                    present = _present(stored, rare, created_at, turn[0], pauses)
                    present.active_at = pauses.moved_on(active_at)
                    if turn[1] is not None:  # A client is to move.
                        due_at = present.deadline or None
                    row = game_id[:24], present.SerializeToString(), due_at, present.active_at
                    times.append(row)
                facts.append((game_id, _facts(stored, rare, old_facts)))
        yield Together([ForEach(_SET_FACTS, facts), ForEach(_SET_TIMES, times)])


def _present(
    setup: stored_pb2.Setup,
    log: Sequence[pb.Event],
    created_at: int,
    clock_from: int | None,
    pauses: _Pauses,
) -> stored_pb2.Present:
    if clock_from:
        return stored_pb2.Present(deadline=pauses.moved_on(clock_from) + setup.turn_timeout)
    if setup.HasField("show_up_timeout") and not any(e.HasField("clock_started") for e in log):
        deadline = pauses.moved_on(created_at) + setup.show_up_timeout
        return stored_pb2.Present(deadline=deadline, is_for_showing_up=True)
    return stored_pb2.Present()


def _facts(setup: stored_pb2.Setup, log: Sequence[pb.Event], old: bytes) -> bytes:
    facts = pb.GameSummary.FromString(old)
    came = {
        seat
        for seat, player in enumerate(setup.players)
        if player.bot or not (setup.turn_timeout or player.open)
    }
    left: dict[int, pb.Departure.ValueType] = {}
    for event in log:
        if event.HasField("seat_shown_up"):
            came.add(event.seat_shown_up.seat)
        elif event.HasField("seat_resigned"):
            seat, how = (
                event.seat_resigned.seat,
                _DEPARTURES.get(event.mover, pb.DEPARTURE_RESIGNED),
            )
            left[seat] = how if seat in came else pb.DEPARTURE_NEVER_CAME
    for seat, wins in enumerate(setup.earlier_wins):
        is_absent = seat not in came and facts.state == pb.GAME_STATE_FINISHED
        departure = left.get(seat, pb.DEPARTURE_NEVER_CAME if is_absent else None)
        facts.seats.add(wins=wins + (seat in facts.result.winners), departure=departure)
    return facts.SerializeToString()
