"""A rule option is declared on `Rules`. Everything else follows from that, or refuses it."""

import json
import re
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Annotated

import pytest

from kosyak.bots import Knowledge, playout, strong
from kosyak.bots.strong_play.duel.views import can_search
from kosyak.engine import Deal, Game, Rules
from kosyak.internal import codec
from kosyak.internal.options import Option, options_of
from kosyak.records import Record
from kosyak.v1 import kosyak_pb2 as pb
from tests.bots.positions import course_of
from tests.cli.running import kosyak
from training.options import require_every_option

OPTIONS = options_of(Rules)
ARENA = "arena", "random", "random", "--games", 2, "--jobs", 1, "--json"


@dataclass(frozen=True, kw_only=True)
class LaterRules(Rules):
    trumps: Annotated[bool, Option("hearts follow anything")] = False


def unusual(name):
    return OPTIONS[name].most or True


def flag(name):
    return f"--{name.replace('_', '-')}"


def test_the_proto_and_the_rules_page_list_every_option():
    kinds = {field.name: field.type == field.TYPE_BOOL for field in pb.Rules.DESCRIPTOR.fields}
    assert kinds == {name: option.most is None for name, option in OPTIONS.items()}
    page = (Path(__file__).parents[2] / "docs/rules.md").read_text("utf-8")
    assert dict(re.findall(r"^\| `([a-z_]+)` \| (off|[\d,]+) \|", page, re.MULTILINE)) == {
        name: "off" if default is False else f"{default:,}"
        for name, default in asdict(Rules()).items()
    }


@pytest.mark.parametrize("name", OPTIONS)
def test_an_option_survives_the_wire_and_a_record(name):
    rules = Rules(**{name: unusual(name)})
    assert rules != Rules(), "a switch is off by default, since protobuf cannot tell off from unset"
    assert codec.rules_from_wire(codec.rules_to_wire(rules)) == rules
    record = Record.of(Game.start(Deal(["7S", "8D"], dealer=1), rules).abort())
    assert Record.from_json(record.to_json()).rules == rules


def test_every_option_is_a_flag():
    words = [flag(name) + (f"={o.most}" if o.most else "") for name, o in OPTIONS.items()]
    assert json.loads(kosyak(*ARENA, *words).stdout)["rules"] == {n: unusual(n) for n in OPTIONS}
    assert "--turn-limit" in kosyak(*ARENA, "--turn-limit", 0).stderr


@pytest.mark.parametrize("trumps", [False, True])
def test_a_later_option_is_recorded_only_if_it_is_set(trumps):
    game = Game.start(Deal(["7S", "8D"], dealer=1), LaterRules(trumps=trumps))
    assert ("trumps" in Record.of(game.abort()).to_json()) == trumps


def test_the_copies_of_the_rules_refuse_an_option_that_they_do_not_know():
    course = course_of(Game.start(Deal.shuffled(2, "0"), LaterRules()))
    game = next(game for game in course if sum(map(len, game.hands)) <= 16)
    view = game.view(game.seat_to_move)
    assert playout(game).winners and can_search(view)

    game = replace(game, rules=LaterRules(trumps=True))
    view = game.view(game.seat_to_move)
    with pytest.raises(ValueError, match="a playout does not know the rule option trumps"):
        playout(game)
    with pytest.raises(ValueError, match="Knowledge does not know the rule option trumps"):
        Knowledge.of(view)
    assert not can_search(view)
    assert strong(view) in view.legal_moves
    with pytest.raises(SystemExit, match=r"does not know the rule option .*trumps"):
        require_every_option(LaterRules)
