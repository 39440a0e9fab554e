"""A caller's arguments to protobuf."""

import re
from collections.abc import Iterable, Mapping
from datetime import timedelta
from numbers import Integral, Real
from typing import Any, TypeVar
from uuid import UUID, uuid4

from google.protobuf.duration_pb2 import Duration
from google.protobuf.message import Message

from kosyak.engine import Card
from kosyak.internal import codec
from kosyak.internal.errors import BadToken
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_client._values import Bot, Player

Key = TypeVar("Key")
Value = TypeVar("Value")
Request = TypeVar("Request", bound=Message)

STATES = {
    "live": pb.GAME_STATE_LIVE,
    "finished": pb.GAME_STATE_FINISHED,
    None: pb.GAME_STATE_UNSPECIFIED,
}
POLICIES = {
    "anyone": pb.NEXT_GAME_POLICY_UNSPECIFIED,
    "host_only": pb.NEXT_GAME_POLICY_HOST_ONLY,
    "all_seats": pb.NEXT_GAME_POLICY_ALL_SEATS,
    "connected_seats": pb.NEXT_GAME_POLICY_CONNECTED_SEATS,
}
ROLES = {"host": pb.ROLE_HOST, "spectator": pb.ROLE_SPECTATOR, None: pb.ROLE_UNSPECIFIED}


def message(kind: type[Request], **fields: Any) -> Request:
    """As `kind(**fields)`, but an error names the field, which protobuf's own do not."""
    try:
        return kind(**fields)
    except (TypeError, ValueError):
        for name, value in fields.items():
            try:
                kind(**{name: value})
            except TypeError:
                raise TypeError(f"{name} cannot be of type {type(value).__name__}") from None
            except UnicodeError:
                raise
            except ValueError:
                raise ValueError(f"{name} cannot be {value!r:.40}") from None
        raise


def text(name: str, value: object) -> str:
    """People's ids and seeds are often numbers or UUIDs."""
    if isinstance(value, str):
        return value
    if isinstance(value, Integral | UUID) and not isinstance(value, bool):
        return str(value)
    raise TypeError(f"{name} must be a str or an int, not {type(value).__name__}")


def filter_by(name: str, value: object) -> str | None:
    """An id that a portal's user left blank must not match everybody's games."""
    if value is ...:
        return None
    if not (given := text(name, value)):
        raise ValueError(f"{name} is blank: give an id, or leave it out to match any")
    return given


def token(name: str, value: object) -> str:
    """A token that a portal's user did not bring is a bad one, and never stands for another."""
    if value is not None and not isinstance(value, str):
        raise TypeError(f"{name} must be a str, not {type(value).__name__}")
    if not value:
        raise BadToken(f"{name} is blank")
    if not re.fullmatch(r"[!-~]+", value):
        raise BadToken(f"{name} may hold only ASCII letters, digits and signs, and no spaces")
    return value


def labels(given: Mapping[str, object] | None) -> dict[str, str]:
    if not isinstance(given or {}, Mapping):
        raise TypeError(f"labels must be a dict, not {type(given).__name__}")
    return {
        text("a key of labels", key): text(f"labels[{key!r}]", value)
        for key, value in (given or {}).items()
    }


def secret(given: object) -> str:
    if given == "":
        raise ValueError("idempotency_secret is blank: give a secret, or leave it out")
    return text("idempotency_secret", uuid4() if given is None else given)


def choice(name: str, given: Key, choices: Mapping[Key, Value]) -> Value:
    if given not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {given!r}")
    return choices[given]


def duration(name: str, time: float | timedelta | None) -> Duration | None:
    if time is None:
        return None
    wire = Duration()
    try:
        if not isinstance(time, timedelta | Real):
            raise TypeError(f"{name} must be seconds or a timedelta, not {type(time).__name__}")
        wire.FromTimedelta(time if isinstance(time, timedelta) else timedelta(seconds=float(time)))
    except (OverflowError, ValueError):
        raise ValueError(f"{name} cannot be {time}") from None
    return wire


def player(player: str | Player | Bot) -> pb.Player:
    match player:
        case str():
            return pb.Player(name=player)
        case Bot(kind, name):
            if not kind:
                raise ValueError('Bot needs the name of a built-in bot, such as Bot("greedy")')
            return message(pb.Player, name=name, bot=kind)
        case Player(name, bot, is_open, is_host):
            return message(pb.Player, name=name, bot=bot, open=is_open, host=is_host)
    raise TypeError(f"a player is a name, a Player or a Bot, not {type(player).__name__}")


def hand(cards: Iterable[str]) -> pb.Hand:
    notation = cards.split() if isinstance(cards, str) else cards
    return pb.Hand(cards=codec.cards_to_wire(map(Card, notation)))
