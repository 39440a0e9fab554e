"""What each call may do to a table. Pure: the next version of it, or a refusal.

The checks run in the order of the contract's error table.
"""

from collections.abc import Iterable

from kosyak.engine import EndReason, IllegalMove, Move
from kosyak.internal.errors import (
    BadCursor,
    GameNotOver,
    GameOver,
    InvalidRequest,
    LimitReached,
    NotAllowed,
    NotYourTurn,
    StaleTurn,
    error_for,
)
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._table.game_log import GameLog
from kosyak_service._table.ids import no_such_game
from kosyak_service._table.keys import HOST, Role
from kosyak_service._table.table import Table

# Play alone never makes this many. A host's calls could, and a live game's events stay in memory.
_MOST_EVENTS = 25_000
_BY_AGREEMENT = pb.NEXT_GAME_POLICY_ALL_SEATS, pb.NEXT_GAME_POLICY_CONNECTED_SEATS


def look(
    after_sequence: int, watch_only: bool, table: Table, log: GameLog, role: Role, now: int
) -> Table:
    if after_sequence > len(log.events):
        raise BadCursor(
            f"after_sequence is {after_sequence}, but the last event is {len(log.events)}"
        )
    seat = None if watch_only else role.seat_in(log.setup.number)
    return table.with_log(log.shown_to(seat, now))


def move(turn: int, move: Move, table: Table, log: GameLog, role: Role, now: int) -> Table:
    seat, game = _seat(role, log, "move"), log.game
    earlier = log.turns[turn - 1] if turn < game.turn else None
    if earlier == (seat, move, pb.MOVER_CLIENT):
        return table
    if seat in game.resigned:
        raise NotAllowed("this seat has resigned: a built-in bot plays its cards")
    _require_live(log)
    if turn != game.turn:
        by_clock = earlier is not None and earlier.mover == pb.MOVER_CLOCK
        cause = "the clock ran out on" if by_clock else "this move answers"
        raise StaleTurn(f"{cause} turn {turn}, but it is turn {game.turn}: look at the game again")
    if seat != game.seat_to_move:
        raise NotYourTurn(f"seat {game.seat_to_move} is to move, not seat {seat}: wait for it")
    try:
        return table.with_log(log.shown_to(seat, now).moved(move, pb.MOVER_CLIENT, now))
    except IllegalMove as illegal:
        raise error_for(illegal.reason, str(illegal)) from None


def resign(named: int | None, table: Table, log: GameLog, role: Role, now: int) -> Table:
    """`named` is the seat in the request."""
    is_by_host = role == HOST and named is not None
    seat = named if is_by_host and named is not None else _seat(role, log, "resign")
    if named not in (None, seat):
        require_host(role, "resign another seat")
    check_seat(seat, log)
    if seat in log.game.resigned:
        return table
    _require_live(log)
    if is_by_host:
        return table.with_log(
            log.resigned(seat, pb.MOVER_HOST, now).with_clock_started_if_ready(now)
        )
    return table.with_log(log.shown_to(seat, now).resigned(seat, pb.MOVER_CLIENT, now))


def abort(table: Table, log: GameLog, role: Role, now: int) -> Table:
    require_host(role, "abort a game")
    if log.game.result and log.game.result.reason is EndReason.ABORTED:
        return table
    _require_live(log)
    return table.with_log(log.aborted(pb.ABORT_CAUSE_HOST, now))


def abort_to_delete(table: Table, log: GameLog, role: Role, now: int) -> Table:
    require_host(role, "delete a game")
    _require_live(log)
    doomed = log.with_setup(log.setup.being_deleted())
    return table.with_log(doomed.aborted(pb.ABORT_CAUSE_HOST, now))


def start_clock(
    without_latecomers: bool, table: Table, log: GameLog, role: Role, now: int
) -> Table:
    is_by_seat = role.name == "seat" and _outlives_host(log)
    if without_latecomers or not is_by_seat:
        require_host(role, "start the clock" + " without latecomers" * is_by_seat)
    if log.is_clock_running() or (is_by_seat and not log.attendance.is_stopped):
        return table
    _require_live(log)
    if log.attendance.has_been_stopped and log.waits_for_latecomers() and not without_latecomers:
        # The call lets the wait go on. If it already does, this is a retry, and must not end it.
        resumed = log.announced(pb.Event(wait_resumed=pb.WaitResumed()), now)
        return table.with_log(resumed) if log.attendance.is_stopped else table
    return table.with_log(log.with_clock_started(now))


def stop_clock(table: Table, log: GameLog, role: Role, now: int) -> Table:
    require_host(role, "stop the clock")
    if log.attendance.is_stopped:
        return table
    _require_live(log)
    if not log.setup.turn_timeout:
        return table
    require_room(log)
    return table.with_log(log.announced(pb.Event(clock_stopped=pb.ClockStopped()), now))


def ask_for_next(
    request: pb.NextGameRequest, connected: int, table: Table, log: GameLog, role: Role, now: int
) -> Table:
    """`connected` has a bit for each seat."""
    if request.withdraw and role.name != "seat":
        raise NotAllowed(f"only a seat has an offer to withdraw, {not_this(role)}")
    if role.name not in ("seat", "host"):
        raise NotAllowed(f"only a seat or the host can ask for the next game, {not_this(role)}")
    if (stored := log.setup.stored()).is_being_deleted:
        raise no_such_game(log.setup.game_id)
    if stored.next_game_policy == pb.NEXT_GAME_POLICY_HOST_ONLY:
        require_host(role, "ask for the next game at this table")
    _require_over(log, "ask for the next one")
    if log.setup.game_id != table.game_id:
        return table
    if role.seat is None:
        return _deal_next(table, log, (), now)
    setup = log.setup.with_answer(role.seat, not request.withdraw)
    if not request.withdraw:
        if stored.next_game_policy not in _BY_AGREEMENT or setup.have_all_offered():
            return _deal_next(table, log, setup.offers(), now)
        is_awaited = any(connected >> seat & 1 for seat in setup.unanswered())
        if request.without_absent and _outlives_host(log) and not is_awaited:
            return table.with_log(_without_absent(_following(log, setup.offers(), now), now))
    return table.with_log(log.with_setup(setup))


def deal_if_all_offered(table: Table, log: GameLog, now: int) -> Table:
    if log is not table.log or not log.setup.have_all_offered():
        return table
    return _deal_next(table, log, log.setup.offers(), now)


def come_as_asker(table: Table, log: GameLog, role: Role, now: int) -> Table:
    """A seat has asked for this game too, even if another seat's call came first and dealt it."""
    seat = role.seat_in(log.setup.number)
    if log.game.result or seat is None:
        return table
    if log.setup.asked_by and seat not in log.game.resigned:
        log = log.with_setup(log.setup.with_asker(seat))
    return table.with_log(log.shown_to(seat, now))


def export(table: Table, log: GameLog, role: Role, now: int) -> Table:
    _require_over(log, "ask for its record")
    return table


def require_host(role: Role, action: str) -> None:
    if role != HOST:
        raise NotAllowed(f"only the host token or the API key can {action}, {not_this(role)}")


def check_seat(seat: int, log: GameLog) -> None:
    if seat >= (seats := len(log.setup.bots)):
        raise InvalidRequest(f"seat must be 0 to {seats - 1} at this table, not {seat}")


def require_room(log: GameLog) -> None:
    if len(log.events) >= _MOST_EVENTS:
        raise LimitReached(f"this game has {_MOST_EVENTS} events, and takes no more from its host")


def _outlives_host(log: GameLog) -> bool:
    return log.setup.stored().next_game_policy == pb.NEXT_GAME_POLICY_CONNECTED_SEATS


def _deal_next(table: Table, log: GameLog, asked_by: Iterable[int], now: int) -> Table:
    return table.with_log(_following(log, asked_by, now))


def _following(log: GameLog, asked_by: Iterable[int], now: int) -> GameLog:
    following = GameLog.begin(log.setup.following(log.wins(), sorted(asked_by)), now)
    for event in log.setup.stored().announcements:
        following = following.announced(event, now)
    return following


def _without_absent(log: GameLog, now: int) -> GameLog:
    """With no clock, nothing else would end the wait for a seat that never comes."""
    bots, asked_by = log.setup.bots, log.setup.asked_by
    absent = [seat for seat, bot in enumerate(bots) if not bot and seat not in asked_by]
    if not log.setup.turn_timeout and len(bots) - len(absent) >= 2:
        for seat in absent:
            log = log.resigned(seat, pb.MOVER_HOST, now)
    return log


def _seat(role: Role, log: GameLog, action: str) -> int:
    if (seat := role.seat_in(log.setup.number)) is not None:
        return seat
    if role.name == "seat":
        raise NotAllowed(f"this player sat down after this game began, and cannot {action} in it")
    raise NotAllowed(f"only a seat token can {action}, {not_this(role)}")


def not_this(role: Role) -> str:
    others = {"invitation": "an invitation", "host": "a host token or the API key alone"}
    return "not " + others.get(role.name, f"a {role.name} token")


def _require_live(log: GameLog) -> None:
    if log.game.result:
        raise GameOver(f"the game is over ({log.game.result.reason}): ask for the next one")


def _require_over(log: GameLog, action: str) -> None:
    if log.game.result is None:
        raise GameNotOver(f"the game is still going: wait for its end to {action}")
