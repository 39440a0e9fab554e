"""A caller's arguments to protobuf."""

from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import TypeVar

from google.protobuf.duration_pb2 import Duration

from kosyak.engine import Card
from kosyak.internal import codec
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_client._values import Bot, Player

Key = TypeVar("Key")
Value = TypeVar("Value")

STATES = {
    "live": pb.GAME_STATE_LIVE,
    "finished": pb.GAME_STATE_FINISHED,
    None: pb.GAME_STATE_UNSPECIFIED,
}
POLICIES = {"anyone": pb.NEXT_GAME_POLICY_UNSPECIFIED, "host_only": pb.NEXT_GAME_POLICY_HOST_ONLY}


def choice(name: str, given: Key, choices: Mapping[Key, Value]) -> Value:
    if given not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {given!r}")
    return choices[given]


def duration(time: float | timedelta | None) -> Duration | None:
    if time is None:
        return None
    wire = Duration()
    wire.FromTimedelta(time if isinstance(time, timedelta) else timedelta(seconds=time))
    return wire


def player(player: str | Player | Bot) -> pb.Player:
    match player:
        case str():
            return pb.Player(name=player)
        case Bot(kind, name):
            if not kind:
                raise ValueError('Bot needs the name of a built-in bot, such as Bot("greedy")')
            return pb.Player(name=name, bot=kind)
        case Player(name, bot, is_open):
            return pb.Player(name=name, bot=bot, open=is_open)
    raise TypeError(f"a player is a name, a Player or a Bot, not {type(player).__name__}")


def hand(cards: Iterable[str]) -> pb.Hand:
    notation = cards.split() if isinstance(cards, str) else cards
    return pb.Hand(cards=codec.cards_to_wire(map(Card, notation)))
