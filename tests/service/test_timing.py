import pytest

from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._store.clocks import Clocks
from kosyak_service._store.lanes import Lane, LaneRow
from kosyak_service._table.encoding import stored_pb2
from kosyak_service._table.game_log import GameLog
from kosyak_service._table.setup import Setup, shuffle_in_secret
from kosyak_service._table.timing import Reading, Timing, next_timing
from tests.harness.clock import ManualClock

S = 1_000_000


@pytest.mark.parametrize(
    ("allowed", "resumed_at", "runs_out_at"),
    [(60, 0, 160), (60, 155, 160), (60, 159, 164), (2, 159, 161), (60, 168, 173), (60, 500, 175)],
)
def test_a_pause_leaves_a_few_seconds_but_cannot_do_so_for_ever(allowed, resumed_at, runs_out_at):
    clock = Reading(now=resumed_at * S, shift=0, resumed_at=resumed_at * S)
    assert Timing(deadline=160 * S).runs_out_at(allowed * S, clock) == runs_out_at * S


def server_on(lane_number, clock):
    lane = Lane()
    lane.number = lane_number
    return Clocks(clock, lane)


def beat(clocks, clock, *, wins):
    """Both lanes were let go when their clocks showed 100 s."""
    rows = [LaneRow(lane, 0, 0, 0, clock=100 * S) for lane in (0, 1)]
    claims = clocks.learn(rows)
    clocks.note_beat([claim for claim in claims if claim[0].lane in wins], clock.ticks())
    clocks.note_clear()


def started_turn(clocks, clock):
    """Of a minute, on the clock of lane 1."""
    stored = stored_pb2.Setup(players=[{}, {}], turn_timeout=60 * S)
    shuffle_in_secret(stored, dealer=0)
    dealt = GameLog.begin(Setup.of("0" * 24 + "-1", stored.SerializeToString()), clock.now())
    log = dealt.with_clock_started(clock.now())
    return log, next_timing(Timing(lane=1), dealt, log, frozenset(), clocks)


def test_a_clocks_old_keeper_takes_no_time_from_a_turn():
    clock = ManualClock()
    old, new = server_on(0, clock), server_on(1, clock)
    beat(old, clock, wins={0, 1})
    clock.stall(0.75)
    beat(new, clock, wins={1})
    log, timing = started_turn(new, clock)
    clock.stall(0.25)

    connected = frozenset({(log.game.seat_to_move, old.server)})
    handed = next_timing(timing, log, log, connected, old)
    assert (handed.lane, handed.deadline - old.read(0).now) == (0, 59.75 * S)
    stopped = log.announced(pb.Event(clock_stopped={}), clock.now())
    assert next_timing(timing, log, stopped, frozenset(), old).time_left == 59.75 * S


def test_a_server_that_lost_the_race_for_a_clock_begins_a_whole_turn_on_it():
    clock = ManualClock()
    loser, winner = server_on(0, clock), server_on(1, clock)
    beat(winner, clock, wins={1})
    beat(loser, clock, wins={0})
    clock.stall(0.75)
    _, timing = started_turn(loser, clock)
    assert timing.deadline - winner.read(1).now == 60 * S
