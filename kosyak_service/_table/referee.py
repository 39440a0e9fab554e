"""What each call may do to a table. Pure: the next version of it, or a refusal.

The checks run in the order of the contract's error table.
"""

from kosyak.engine import EndReason, IllegalMove, Move
from kosyak.internal.errors import (
    BadCursor,
    GameNotOver,
    GameOver,
    InvalidRequest,
    NotAllowed,
    NotYourTurn,
    StaleTurn,
    error_for,
)
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._table.game_log import GameLog
from kosyak_service._table.keys import HOST, Role
from kosyak_service._table.table import Table


def look(after_sequence: int, table: Table, log: GameLog, role: Role, now: int) -> Table:
    if after_sequence > len(log.events):
        raise BadCursor(
            f"after_sequence is {after_sequence}, but the last event is {len(log.events)}"
        )
    return table.with_log(log.shown_to(role.viewer_seat, now))


def move(turn: int, move: Move, table: Table, log: GameLog, role: Role, now: int) -> Table:
    seat, game = _seat(role, "move"), log.game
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


def resign(table: Table, log: GameLog, role: Role, now: int) -> Table:
    seat = _seat(role, "resign")
    if seat in log.game.resigned:
        return table
    _require_live(log)
    return table.with_log(log.shown_to(seat, now).resigned(seat, pb.MOVER_CLIENT, now))


def abort(table: Table, log: GameLog, role: Role, now: int) -> Table:
    require_host(role, "abort a game")
    if log.game.result and log.game.result.reason is EndReason.ABORTED:
        return table
    _require_live(log)
    return table.with_log(log.aborted(pb.ABORT_CAUSE_HOST, now))


def end_for_deletion(table: Table, log: GameLog, role: Role, now: int) -> Table:
    require_host(role, "delete a game")
    return table if log.game.result else abort(table, log, role, now)


def start_clock(table: Table, log: GameLog, role: Role, now: int) -> Table:
    require_host(role, "start the clock")
    if log.attendance.clock_started:
        return table
    _require_live(log)
    return table.with_log(log.with_clock_started(now))


def deal_next(table: Table, log: GameLog, role: Role, now: int) -> Table:
    if role.name not in ("seat", "host"):
        raise NotAllowed(f"only a seat or the host can ask for the next game, {_not(role)}")
    _require_over(log, "ask for the next one")
    if log.setup.game_id != table.game_id:
        return table
    return table.with_log(GameLog.begin(log.setup.following(log.wins()), now))


def export(table: Table, log: GameLog, role: Role, now: int) -> Table:
    _require_over(log, "ask for its record")
    return table


def replace_token(
    seat: int, secret: bytes, table: Table, log: GameLog, role: Role, now: int
) -> Table:
    require_host(role, "replace a token")
    bots, token = log.setup.bots, table.keys.derive(secret, b"replacement")
    if seat >= len(bots):
        raise InvalidRequest(f"seat must be 0 to {len(bots) - 1} at this table, not {seat}")
    if bots[seat]:
        raise InvalidRequest(f"seat {seat} is a built-in bot's, and has no token")
    if (issued_to := table.keys.seat_issued(token)) == seat:
        return table
    if issued_to is not None:
        raise InvalidRequest("idempotency_secret was used for another seat: send a fresh UUID")
    event = pb.Event(token_replaced=pb.TokenReplaced(seat=seat))
    return _give_seat(table, seat, token, "", event, now)


def accept_invitation(token: str, name: str, table: Table, role: Role, now: int) -> Table:
    if role.name != "invitation" or role.seat is None:
        raise NotAllowed(f"send an invitation as the bearer token, {_not(role)}")
    event = pb.Event(invitation_accepted=pb.InvitationAccepted(seat=role.seat))
    return _give_seat(table, role.seat, token, name, event, now)


def require_host(role: Role, action: str) -> None:
    if role != HOST:
        raise NotAllowed(f"only the host token or the API key can {action}, {_not(role)}")


def _give_seat(table: Table, seat: int, token: str, name: str, event: pb.Event, now: int) -> Table:
    log = table.log
    if log:
        # A finished game's record must not name someone who came after it.
        setup = log.setup.with_seat_taken(seat, name if table.is_live else "")
        log = log.with_setup(setup).announced(event, now)
    return table.with_keys(table.keys.with_token(seat, token), log)


def _seat(role: Role, action: str) -> int:
    if role.viewer_seat is None:
        raise NotAllowed(f"only a seat token can {action}, {_not(role)}")
    return role.viewer_seat


def _not(role: Role) -> str:
    return "not an invitation" if role.name == "invitation" else f"not a {role.name} token"


def _require_live(log: GameLog) -> None:
    if log.game.result:
        raise GameOver(f"the game is over ({log.game.result.reason}): ask for the next one")


def _require_over(log: GameLog, action: str) -> None:
    if log.game.result is None:
        raise GameNotOver(f"the game is still going: wait for its end to {action}")
