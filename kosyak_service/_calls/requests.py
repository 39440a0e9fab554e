"""Finds what is wrong with a request in any game, and names the field."""

import re
import secrets
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from decimal import Decimal
from uuid import UUID

from google.protobuf.duration_pb2 import Duration

from kosyak.engine import Card, Deal, Move
from kosyak.internal import codec
from kosyak.internal.errors import InvalidRequest
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._base.clock import SECOND
from kosyak_service._table.encoding import stored_pb2
from kosyak_service._table.setup import set_deal, shuffle_in_secret

_UUID = re.compile(r"[0-9a-f]{8}(-?)(?:[0-9a-f]{4}\1){3}[0-9a-f]{12}", re.IGNORECASE)
_HEX = re.compile(r"[0-9a-f]{33,128}", re.IGNORECASE)
_YEAR = 365 * 86400
LONGEST_LIFETIME = _YEAR * SECOND
_MOST_LABELS = 16


def check_text(field: str, text: str, longest: int, shortest: int = 0) -> None:
    if not shortest <= len(text) <= longest:
        allowed = f"{shortest} to {longest}" if shortest else f"at most {longest}"
        raise InvalidRequest(f"{field} must be {allowed} characters long, not {len(text)}")
    for character in text:
        if unicodedata.category(character) == "Cc":
            raise InvalidRequest(f"{field} holds the control character U+{ord(character):04X}")


def check_name(field: str, name: str) -> None:
    check_text(field, name, 64)


def check_player_id(field: str, player_id: str) -> None:
    check_text(field, player_id, 256)


def check_labels(field: str, labels: Mapping[str, str]) -> None:
    if len(labels) > _MOST_LABELS:
        raise InvalidRequest(f"{field} may hold {_MOST_LABELS} labels, not {len(labels)}")
    for key, value in labels.items():
        check_text(f"a key of {field}", key, 64, shortest=1)
        check_text(f"{field}[{key!r}]", value, 256)


def secret_of(idempotency_secret: str) -> bytes:
    """The secret as bytes. A request without one gets a random one, so it cannot be retried."""
    if not idempotency_secret:
        return secrets.token_bytes(32)
    if _UUID.fullmatch(idempotency_secret) and UUID(idempotency_secret).int not in (0, 2**128 - 1):
        return UUID(idempotency_secret).bytes
    if _HEX.fullmatch(idempotency_secret) and len(set(idempotency_secret.lower())) > 1:
        return idempotency_secret.lower().encode()
    raise InvalidRequest(
        "idempotency_secret must be a fresh random UUID, 32 to 128 unguessable hex digits, or empty"
    )


def check_seat(request: pb.ReplaceTokenRequest | pb.ChangeSeatRequest) -> None:
    if not request.HasField("seat") or request.seat > 4:
        raise InvalidRequest("seat is required, and must be 0 to 4")


def check_player(field: str, player: pb.Player, bots: Sequence[str]) -> None:
    check_name(f"{field}.name", player.name)
    if player.bot and player.bot not in bots:
        raise InvalidRequest(
            f"{field}.bot: there is no bot {player.bot!r:.40}; choose from {', '.join(bots)}"
        )
    if player.bot and player.open:
        raise InvalidRequest(f"{field}.open is not for a bot's seat")


def move_of(play: pb.PlayRequest | pb.PlayedCard) -> Move:
    try:
        return codec.play_from_wire(play)
    except KeyError:
        pass
    if not play.HasField("card"):
        raise InvalidRequest("card is required: send one of Game.legal_plays")
    if (card := _card_of("card", play.card)).is_joker:
        raise InvalidRequest("declared_rank must say which rank, 2 to ace, the joker stands for")
    raise InvalidRequest(f"declared_rank is only for a joker, not for {card}")


def setup_of(request: pb.CreateGameRequest, bots: Sequence[str]) -> stored_pb2.Setup:
    """Checks the request. It leaves the shuffle, which is costly, to `deal`."""
    seats = len(request.players)
    _check_players(request, bots)
    _check_host_data(request.host_data, seats)
    dealer = request.dealer if request.HasField("dealer") else None
    if dealer is not None and dealer >= seats:
        raise InvalidRequest(f"dealer must be a seat from 0 to {seats - 1}, not {dealer}")
    with _blaming("rules."):
        rules = codec.rules_from_wire(request.rules)
    stored = stored_pb2.Setup(
        players=request.players,
        rules=codec.rules_to_wire(rules),
        host_data=request.host_data,
        earlier_wins=[0] * seats,
        bot_pace=_microseconds("bot_pace", request.bot_pace, 0, 60),
    )
    _set_clock(stored, request)
    if (policy := request.next_game_policy) not in pb.NextGamePolicy.values():
        raise InvalidRequest(f"next_game_policy must be a NextGamePolicy, not {policy}")
    stored.next_game_policy = policy
    if request.HasField("seed"):
        check_text("seed", request.seed, 256, shortest=1)
        stored.deal_kind, stored.seed = pb.DEAL_KIND_SEEDED, request.seed
    elif request.HasField("arranged"):
        stored.deal_kind = pb.DEAL_KIND_ARRANGED
        set_deal(stored, _arranged(request.arranged, seats, dealer))
    return stored


def deal(stored: stored_pb2.Setup, request: pb.CreateGameRequest) -> None:
    dealer = request.dealer if request.HasField("dealer") else None
    if stored.deal_kind == pb.DEAL_KIND_SEEDED:
        set_deal(stored, Deal.shuffled(len(stored.players), stored.seed, dealer))
    elif stored.deal_kind != pb.DEAL_KIND_ARRANGED:
        shuffle_in_secret(stored, dealer)


def lifetime_of(ttl: Duration) -> int:
    return _microseconds("ttl", ttl, 1, _YEAR)


def seconds_in(field: str, duration: Duration) -> Decimal:
    """Exact, so that a refusal never rounds a value into the range that it missed."""
    if abs(duration.nanos) >= 10**9 or duration.nanos * duration.seconds < 0:
        raise InvalidRequest(f"{field}.nanos must be under a second, with the sign of its seconds")
    return duration.seconds + Decimal(duration.nanos) / 10**9


def page_size_of(page_size: int) -> int:
    if page_size < 0:
        raise InvalidRequest(f"page_size must be 0 or more, not {page_size}")
    return min(page_size or 50, 500)


def _set_clock(stored: stored_pb2.Setup, request: pb.CreateGameRequest) -> None:
    if not request.HasField("turn_timeout"):
        for field in ("show_up_timeout", "time_bank", "resign_after_timeouts"):
            if request.HasField(field):
                raise InvalidRequest(f"{field} is part of the turn clock, so it needs turn_timeout")
        return
    stored.turn_timeout = _microseconds("turn_timeout", request.turn_timeout, 1, _YEAR)
    stored.time_bank = _microseconds("time_bank", request.time_bank, 0, _YEAR)
    if request.HasField("show_up_timeout"):
        stored.show_up_timeout = _microseconds("show_up_timeout", request.show_up_timeout, 0, _YEAR)
    stored.resign_after_timeouts = most = request.resign_after_timeouts
    if request.HasField("resign_after_timeouts") and not 1 <= most <= 100:
        raise InvalidRequest(f"resign_after_timeouts must be 1 to 100, not {most}")


def _check_players(request: pb.CreateGameRequest, bots: Sequence[str]) -> None:
    if not 2 <= len(request.players) <= 5:
        raise InvalidRequest(f"players must be 2 to 5, not {len(request.players)}")
    for seat, player in enumerate(request.players):
        check_player(f"players[{seat}]", player, bots)


def _check_host_data(host_data: pb.HostData, seats: int) -> None:
    check_labels("host_data.labels", host_data.labels)
    if len(host_data.player_ids) not in (0, seats):
        raise InvalidRequest(
            f"host_data.player_ids must be none, or one for each of the {seats} seats, "
            f"not {len(host_data.player_ids)}"
        )
    for seat, player_id in enumerate(host_data.player_ids):
        check_player_id(f"host_data.player_ids[{seat}]", player_id)


def _arranged(arranged: pb.ArrangedDeal, seats: int, dealer: int | None) -> Deal:
    if len(arranged.hands) != seats:
        raise InvalidRequest(
            f"arranged.hands must be one for each of the {seats} seats, not {len(arranged.hands)}"
        )
    hands = [
        [_card_of(f"arranged.hands[{seat}].cards[{n}]", card) for n, card in enumerate(hand.cards)]
        for seat, hand in enumerate(arranged.hands)
    ]
    with _blaming("arranged.hands: "):
        return Deal(hands, secrets.randbelow(seats) if dealer is None else dealer)


def _card_of(field: str, card: pb.Card) -> Card:
    try:
        return codec.card_from_wire(card)
    except KeyError:
        raise InvalidRequest(
            f"{field}: no card has rank {card.rank} and suit {card.suit}; "
            "give a rank and a suit, or RANK_JOKER and no suit"
        ) from None


def _microseconds(field: str, duration: Duration, least: int, most: int) -> int:
    if not least <= seconds_in(field, duration) <= most:
        days = f" ({most // 86400} days)" if most >= 86400 else ""
        raise InvalidRequest(
            f"{field} must be {least} s to {most} s{days}, not {seconds_in(field, duration):f} s"
        )
    return duration.ToMicroseconds()


@contextmanager
def _blaming(field: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InvalidRequest(f"{field}{error}") from None
