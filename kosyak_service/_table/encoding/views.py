"""The `Game` message that each viewer gets. Only `_private` ever encodes a live hand."""

from collections.abc import Sequence
from typing import Protocol

from kosyak.engine import PASS, Game
from kosyak.internal import codec
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._table.encoding.fields import heading, number

_IN_HAND = {c: pb.Game(hand=[wire]).SerializeToString() for c, wire in codec.WIRE_CARDS.items()}
_ON_PILE = {m: pb.Game(pile=[wire]).SerializeToString() for m, wire in codec.WIRE_PLAYS.items()}
_LEGAL = {
    move: pb.Game(legal_plays=[wire]).SerializeToString() for move, wire in codec.WIRE_PLAYS.items()
} | {PASS: pb.Game(can_pass=True).SerializeToString()}
_VIEWER = [pb.Game(viewer_seat=seat).SerializeToString() for seat in range(5)]
_sequence, _turn = number(pb.Game.SEQUENCE_FIELD_NUMBER), number(pb.Game.TURN_FIELD_NUMBER)
_seat_to_move = number(pb.Game.SEAT_TO_MOVE_FIELD_NUMBER)
_discarded = number(pb.Game.DISCARDED_COUNT_FIELD_NUMBER)
_quiet_turns = number(pb.Game.QUIET_TURNS_FIELD_NUMBER)
_seat, _cards = heading(pb.Game.SEATS_FIELD_NUMBER), number(pb.Seat.CARD_COUNT_FIELD_NUMBER)


class Moment(Protocol):
    """A game at one of its events."""

    @property
    def game(self) -> Game: ...
    @property
    def events(self) -> Sequence[bytes]: ...
    @property
    def attendance(self) -> object: ...
    def wins(self) -> Sequence[int]: ...
    def has_shown_up(self, seat: int) -> bool: ...
    def departure(self, seat: int) -> pb.Departure.ValueType: ...
    def outcome(self) -> pb.Game: ...


class ViewEncoder:
    """Encodes each part of a game's views only when that part has changed."""

    __slots__ = ("_fixed", "_players", "_public", "_public_for", "_seats", "_seats_for")

    def __init__(self, fixed: pb.Game, seats: Sequence[pb.Seat]) -> None:
        self._fixed = fixed.SerializeToString()
        self._players = self._seats = [seat.SerializeToString() for seat in seats]
        self._seats_for: object = None
        self._public_for: object = None
        self._public = b""

    def encode(
        self, moment: Moment, connected: int, banks: Sequence[int], seat: int | None
    ) -> bytes:
        game = moment.game
        if (seats_for := (moment.attendance, game.result, connected, banks)) != self._seats_for:
            self._seats_for, self._public_for = seats_for, None
            self._seats = [
                player + _standing(moment, each, connected, banks)
                for each, player in enumerate(self._players)
            ]
        if moment.events is not self._public_for:
            self._public, self._public_for = self._encode_public(moment), moment.events
        return self._public if seat is None else self._public + _private(game, seat)

    def _encode_public(self, moment: Moment) -> bytes:
        game, seat = moment.game, moment.game.seat_to_move
        parts = [
            self._fixed,
            _sequence(len(moment.events)),
            _turn(game.turn),
            moment.outcome().SerializeToString() if seat is None else _seat_to_move(seat),
            _discarded(game.discarded_count),
            _quiet_turns(game.quiet_turns),
            *map(_ON_PILE.__getitem__, game.pile),
        ]
        for standing, hand in zip(self._seats, game.hands, strict=True):
            whole = standing + _cards(len(hand))
            parts += _seat(len(whole)), whole
        return b"".join(parts)


def _private(game: Game, seat: int) -> bytes:
    hand = b"".join(map(_IN_HAND.__getitem__, game.hands[seat]))
    if seat != game.seat_to_move or seat in game.resigned:
        return _VIEWER[seat] + hand
    return _VIEWER[seat] + hand + b"".join(map(_LEGAL.__getitem__, game.legal_moves))


def _standing(moment: Moment, seat: int, connected: int, banks: Sequence[int]) -> bytes:
    standing = pb.Seat(
        resigned=seat in moment.game.resigned,
        wins=moment.wins()[seat],
        shown_up=moment.has_shown_up(seat),
        connected=bool(connected >> seat & 1),
        departure=moment.departure(seat),
    )
    if banks:
        standing.time_bank_left.FromMicroseconds(banks[seat])
    return standing.SerializeToString()
