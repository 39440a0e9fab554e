"""Rulings on who holds a seat. Like the referee's, they are pure."""

from kosyak.internal.errors import InvalidRequest, NotAllowed
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._table.encoding.stored_pb2 import Successor
from kosyak_service._table.game_log import GameLog
from kosyak_service._table.keys import Keys, Role
from kosyak_service._table.referee import check_seat, not_this, require_host, require_room
from kosyak_service._table.setup import Setup
from kosyak_service._table.table import Table, seats_held_by


def replace_token(
    seat: int, token: str, for_key: bool, table: Table, log: GameLog, role: Role, now: int
) -> Table:
    require_host(role, "replace a token")
    check_seat(seat, log)
    if (issued_to := table.keys.seat_issued(token)) == seat:
        return table
    if (table.log or log).setup.holders()[seat].player.bot:
        raise InvalidRequest(f"seat {seat} is a built-in bot's, and has no token")
    if issued_to is not None:
        raise InvalidRequest("idempotency_secret was used for another seat: send a fresh UUID")
    keys = table.keys.with_seat(seat, token=token, known_to_key=for_key, issued=[token])
    event = pb.Event(token_replaced=pb.TokenReplaced(seat=seat))
    latest = table.log and _announced(_taken(table.log, seat, ""), event, now)
    return table.with_keys(keys, latest)


def replace_shared_token(is_for_host: bool, token: str, table: Table, role: Role) -> Table:
    """Replaces the host's or the spectators' token. Neither shows a hand, so it is no event."""
    require_host(role, "replace a token")
    return table.with_keys(table.keys.with_shared(token, is_for_host=is_for_host), table.log)


def accept_invitation(token: str, name: str, table: Table, role: Role, now: int) -> Table:
    if role.name != "invitation" or role.seat is None:
        raise NotAllowed(f"send an invitation as the bearer token, {not_this(role)}")
    event = pb.Event(invitation_accepted=pb.InvitationAccepted(seat=role.seat))
    latest = table.log and _taken(table.log, role.seat, name).announced(event, now)
    return table.with_keys(table.keys.with_seat(role.seat, token=token, issued=[token]), latest)


def change_seat(
    request: pb.ChangeSeatRequest,
    token: str,
    receipt: str,
    for_key: bool,
    table: Table,
    log: GameLog,
    role: Role,
    now: int,
) -> Table:
    """`token` follows from the secret alone, and `receipt` from the whole request."""
    require_host(role, "change a seat")
    seat, player, is_live = request.seat, request.player, table.is_live
    check_seat(seat, log)
    if table.keys.seat_issued(receipt) is not None:
        return table
    if table.keys.seat_issued(token) is not None:
        raise InvalidRequest(
            "idempotency_secret was already used for a different request: send a fresh UUID"
        )
    at_once = is_live and log.setup.is_open(seat) and seat not in log.game.resigned
    keys = table.keys.with_seat(
        seat,
        token="" if player.bot or player.open else token,
        invitation=token if player.open else "",
        known_to_key=for_key,
        first_game=log.setup.number + (not at_once),
        issued=[token, receipt],
    )
    newcomer = Successor(player=player, player_id=request.player_id)
    log = log.with_setup(log.setup.with_holder(seat, newcomer, at_once=at_once))
    changed = pb.SeatChanged(seat=seat, from_next_game=is_live and not at_once)
    log = _announced(log, pb.Event(seat_changed=changed), now)
    return table.with_keys(
        keys, (log if at_once else _left(log, seat, now)).with_clock_started_if_ready(now)
    )


def forget_if_live(player_id: str, table: Table, log: GameLog, now: int) -> Table:
    keys, setup = forget(player_id, table.keys, log.setup, is_latest=True)
    if setup is log.setup or log.game.result:
        return table
    seats = [seat for seat, own_id in enumerate(log.setup.player_ids) if own_id == player_id]
    log = log.with_setup(setup)
    for seat in seats:
        log = _left(log, seat, now)
    return table.with_keys(keys, log.with_clock_started_if_ready(now))


def forget(player_id: str, keys: Keys, setup: Setup, *, is_latest: bool) -> tuple[Keys, Setup]:
    """Blanks the player in one game, and frees any seat that they have held ever since."""
    seats = seats_held_by(player_id, keys, setup, is_latest=is_latest)
    setup = setup.without_player(player_id)
    for seat in seats:
        keys = keys.with_seat(seat, first_game=setup.number + 1 if is_latest else None)
        if is_latest and not setup.holders()[seat].player.bot:
            setup = setup.with_holder(seat, Successor(player=pb.Player(open=True)), at_once=False)
    return keys, setup


def _taken(log: GameLog, seat: int, name: str) -> GameLog:
    setup = log.setup
    holder = setup.holders()[seat]
    if not holder.player.open:
        return log
    holder.player.open = False
    has_successor = seat in setup.stored().successors
    if not has_successor:
        setup = setup.with_holder(seat, holder, at_once=True)
        if log.game.result or seat in log.game.resigned:
            setup = setup.with_taken_too_late(seat)
    if has_successor or name:
        holder.player.name = name or holder.player.name
        # A finished game's record must not name someone who came after it.
        setup = setup.with_holder(seat, holder, at_once=not (has_successor or log.game.result))
    return log.with_setup(setup)


def _left(log: GameLog, seat: int, now: int) -> GameLog:
    is_playing = log.game.result is None and seat not in log.game.resigned
    return log.resigned(seat, pb.MOVER_HOST, now) if is_playing else log


def _announced(log: GameLog, event: pb.Event, now: int) -> GameLog:
    """Adds the event. A finished game takes no more, so it keeps the event for the next game."""
    if log.game.result:
        return log.with_setup(log.setup.with_announcement(event))
    require_room(log)
    return log.announced(event, now)
