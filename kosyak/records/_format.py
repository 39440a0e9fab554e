"""Version 1 of the record format. Every later release must still read it."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime
from typing import TypeVar, get_args

from kosyak.engine import Card, Deal, EndReason, Move, Result, Rules
from kosyak.internal.options import changed_options
from kosyak.records._json import Node
from kosyak.records._parts import (
    DealKind,
    Departure,
    Mover,
    RecordedMove,
    RecordedPlayer,
    RecordError,
)

_Record = TypeVar("_Record")
_Value = TypeVar("_Value")
_FORMAT = "kosyak-record"
_VERSION = 1
_RESIGN = "resign"
# Release 0.1 needs these four and refuses any other, so a later one is written only if it is set.
_FIRST_OPTIONS = ("joker_optional", "joker_any_rank", "deadlock_circles", "turn_limit")


def write(
    game_id: str | None,
    rules: Rules,
    players: Iterable[RecordedPlayer],
    deal_kind: DealKind,
    deal: Deal,
    seed: str | None,
    commitment: str | None,
    moves: Iterable[RecordedMove],
    result: Result,
    bot_seed: str | None,
    deal_time: datetime | None,
) -> dict[str, object]:
    return _given(
        format=_FORMAT,
        version=_VERSION,
        game_id=game_id,
        rules={name: getattr(rules, name) for name in (*_FIRST_OPTIONS, *changed_options(rules))},
        players=[_given(**asdict(player)) for player in players],
        deal=_given(
            kind=deal_kind,
            dealer=deal.dealer,
            hands=[" ".join(hand) for hand in deal.hands],
            seed=seed,
            commitment=commitment,
            time=_written_time(deal_time),
        ),
        bot_seed=bot_seed,
        moves=list(map(_written_move, moves)),
        result={
            "reason": result.reason,
            "winners": list(result.winners),
            "hands": [" ".join(hand) for hand in result.hands],
        },
    )


def read(root: Node, make: Callable[..., _Record]) -> _Record:
    _check_version(root)
    deal = root["deal"]
    return make(
        game_id=root["game_id"].optional_text(),
        rules=_rules(root["rules"]),
        players=tuple(map(_player, root["players"].items())),
        deal_kind=deal["kind"].one_of(get_args(DealKind)),
        deal=deal.build(Deal, _hands(deal["hands"]), deal["dealer"].expect(int)),
        seed=deal["seed"].optional_text(),
        commitment=deal["commitment"].optional_text(),
        moves=tuple(map(_move, root["moves"].items())),
        result=_result(root["result"]),
        bot_seed=_later_field(root["bot_seed"], Node.text),
        deal_time=_later_field(deal["time"], _time),
    )


def _later_field(node: Node, read: Callable[[Node], _Value]) -> _Value | None:
    """Anyone may add fields, so an older record can have this name with a meaning of its own."""
    if node.value is not None:
        with suppress(ValueError, OverflowError):
            return read(node)
    return None


def _time(node: Node) -> datetime | None:
    time = datetime.fromisoformat(node.text())
    return time.astimezone(UTC) if time.tzinfo else None


def _written_time(time: datetime | None) -> str | None:
    if time is None:
        return None
    return time.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _written_move(made: RecordedMove) -> dict[str, object]:
    move, time = made.move or _RESIGN, _written_time(made.time)
    return _given(turn=made.turn, seat=made.seat, move=move, by=made.by, time=time)


def _given(**fields: object) -> dict[str, object]:
    return {name: value for name, value in fields.items() if value is not None}


def _check_version(root: Node) -> None:
    if root["format"].value != _FORMAT:
        raise RecordError(f'not a Kosyak record: it lacks "format": "{_FORMAT}"')
    version = root["version"].expect(int)
    if version > _VERSION:
        raise RecordError(
            f"the record is of version {version}, and this Kosyak reads up to version "
            f"{_VERSION}: upgrade Kosyak"
        )
    if version < 1:
        root["version"].refuse(f"must be 1 or more, not {version}")


def _rules(node: Node) -> Rules:
    defaults, options = asdict(Rules()), {}
    for name in node.expect(dict):
        # Other unknown fields are skipped, but an unknown rule would make it another game.
        if name not in defaults:
            node.refuse(f"has an unknown option, {name!r:.40}")
        if node[name].value is not None:
            options[name] = node[name].expect(type(defaults[name]))
    return node.build(Rules, **options)


def _player(node: Node) -> RecordedPlayer:
    return RecordedPlayer(
        node["name"].optional_text() or "",
        node["bot"].optional_text() or "",
        _later_field(node["departure"], lambda given: given.one_of(get_args(Departure))),
        _later_field(node["forfeit"], Node.text),
    )


def _hands(node: Node) -> tuple[tuple[Card, ...], ...]:
    return tuple(
        tuple(sorted(hand.build(Card, card) for card in hand.text().split()))
        for hand in node.items()
    )


def _move(node: Node) -> RecordedMove:
    turn, seat, move = node["turn"].expect(int), node["seat"].expect(int), node["move"]
    time = _later_field(node["time"], _time)
    if move.text() == _RESIGN:
        return RecordedMove(turn, seat, None, None, time)
    by = node["by"].one_of(get_args(Mover))
    return RecordedMove(turn, seat, move.build(Move, move.text()), by, time)


def _result(node: Node) -> Result:
    return Result(
        node["reason"].one_of([reason for reason in EndReason if reason is not EndReason.UNKNOWN]),
        tuple(winner.expect(int) for winner in node["winners"].items()),
        _hands(node["hands"]),
    )
