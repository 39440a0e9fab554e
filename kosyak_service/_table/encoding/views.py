"""The `Game` message that each viewer gets. Only `_private` ever encodes a live hand."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Protocol

from kosyak.engine import PASS, Game
from kosyak.internal import codec
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._table.encoding.fields import embed

_IN_HAND = {c: pb.Game(hand=[wire]).SerializeToString() for c, wire in codec.WIRE_CARDS.items()}
_ON_PILE = {m: pb.Game(pile=[wire]).SerializeToString() for m, wire in codec.WIRE_PLAYS.items()}
_LEGAL = {
    move: pb.Game(legal_plays=[wire]).SerializeToString() for move, wire in codec.WIRE_PLAYS.items()
} | {PASS: pb.Game(can_pass=True).SerializeToString()}
_VIEWER = [pb.Game(viewer_seat=seat).SerializeToString() for seat in range(5)]


class Moment(Protocol):
    """A game at one of its events."""

    @property
    def game(self) -> Game: ...
    @property
    def events(self) -> Sequence[bytes]: ...
    def wins(self) -> Sequence[int]: ...
    def has_shown_up(self, seat: int) -> bool: ...
    def departure(self, seat: int) -> pb.Departure.ValueType: ...
    def outcome(self) -> pb.Game: ...


class ViewEncoder:
    """Encodes what never changes in a game once, and the public part once for each moment."""

    __slots__ = ("_banks", "_connected", "_fixed", "_public", "_public_for", "_seats")

    def __init__(self, fixed: pb.Game, seats: Sequence[pb.Seat]) -> None:
        self._fixed = fixed.SerializeToString()
        self._seats = [seat.SerializeToString() for seat in seats]
        self._public_for: Sequence[bytes] | None = None
        self._public, self._connected = b"", 0
        self._banks: Sequence[int] = ()

    def encode(
        self,
        moment: Moment,
        connected: int,
        banks: Sequence[int],
        seat: int | None,
        more: pb.Game | None,
    ) -> bytes:
        """`more` has the fields that can change with no event."""
        is_same = connected == self._connected and banks == self._banks
        if moment.events is not self._public_for or not is_same:
            self._connected, self._banks = connected, banks
            self._public, self._public_for = self._encode_public(moment), moment.events
        view = self._public + more.SerializeToString() if more else self._public
        return view if seat is None else view + _private(moment.game, seat)

    def _encode_public(self, moment: Moment) -> bytes:
        game = moment.game
        progress = pb.Game(
            sequence=len(moment.events),
            turn=game.turn,
            seat_to_move=game.seat_to_move,
            discarded_count=game.discarded_count,
            quiet_turns=game.quiet_turns,
        )
        if game.result:
            progress.MergeFrom(moment.outcome())
        parts = [self._fixed, progress.SerializeToString(), *map(_ON_PILE.__getitem__, game.pile)]
        for seat, wins in enumerate(moment.wins()):
            standing = _standing(
                len(game.hands[seat]),
                seat in game.resigned,
                wins,
                moment.has_shown_up(seat),
                bool(self._connected >> seat & 1),
                moment.departure(seat),
            )
            if self._banks:
                standing += _bank(self._banks[seat])
            parts.append(embed(pb.Game.SEATS_FIELD_NUMBER, self._seats[seat] + standing))
        return b"".join(parts)


def _private(game: Game, seat: int) -> bytes:
    hand = b"".join(map(_IN_HAND.__getitem__, game.hands[seat]))
    if seat != game.seat_to_move or seat in game.resigned:
        return _VIEWER[seat] + hand
    return _VIEWER[seat] + hand + b"".join(map(_LEGAL.__getitem__, game.legal_moves))


def _bank(left: int) -> bytes:
    seat = pb.Seat()
    seat.time_bank_left.FromMicroseconds(left)
    return seat.SerializeToString()


@lru_cache(maxsize=4096)
def _standing(
    card_count: int,
    resigned: bool,
    wins: int,
    shown_up: bool,
    connected: bool,
    departure: pb.Departure.ValueType,
) -> bytes:
    seat = pb.Seat(card_count=card_count, resigned=resigned, wins=wins, shown_up=shown_up)
    seat.connected, seat.departure = connected, departure
    return seat.SerializeToString()
