import re

import pytest

from kosyak_cli.table.typed_moves import Hint, read_move
from tests.engine.positions import played

LEADING = played("7C 7H 10S JD QH KC KS AC AD JOKER/2C").view(0)


def following(hand, **rules):
    return played(f"7S 2C/{hand}", "7S", **rules).view(1)


WAYS = {
    "7H": [
        "7h",
        "7H",
        " 7 h\r\n",
        "7♥",
        "7♥\ufe0f",
        "7♡",
        "7Н",
        "7ч",
        "7 червей",
        "7 of hearts",
        "７ｈ",
    ],
    "7C": ["7", "7т", "7к", "\ufeff7", "7с", "7С", "7 с", "7k"],
    "10S": ["10", "T", "t", "ts", "10п", "10♠", "ten"],
    "JD": ["j", "В", "вб", "валет бубен"],
    "QH": ["q", "Д", "queen"],
    "KC": ["k", "К", "кк", "Кт"],
    "KS": ["Кп", "король пик"],
    "AC": ["a", "Т", "т", "тт", "туз", "тс", "АС"],
    "AD": ["ad", "Тб"],
    "JOKER=8": [
        "JOKER=8",
        "joker 8",
        "joker8",
        "joker as 8",
        "joker = 8",
        "*8",
        "джокер 8",
        "дж8",
        "jоkеr 8",
    ],
    "JOKER=10": ["joker t", "*10"],
    "JOKER=A": ["джокер Т", "joker ace"],
}


@pytest.mark.parametrize("move", WAYS)
def test_ways_to_type_a_move(move):
    assert {typed: read_move(typed, LEADING) for typed in WAYS[move]} == dict.fromkeys(
        WAYS[move], move
    )


@pytest.mark.parametrize("typed", ["pass", "P", "пас", "пac", "беру", ""])
def test_ways_to_pass(typed):
    assert read_move(typed, following("KC")) == "pass"


def test_enter_makes_the_only_move_whatever_its_suit():
    assert read_move("", following("8C 8D KC")) == "8C"


@pytest.mark.parametrize(
    ("typed", "view", "hint"),
    [
        ("7x", LEADING, '"7x" is not a card'),
        ("11", LEADING, "is not a card"),
        ("7 10", LEADING, "is not a card"),
        ("7s", LEADING, "You hold no 7♠. Lead any card"),
        ("pass", LEADING, "A leader cannot pass."),
        ("", following("6C 8C"), "You can play 6♣ 8♣."),
        ("joker", following("JOKER"), "such as joker 6 or joker 8."),
        ("8", following("JOKER"), "You hold no 8. You can play joker 6 or joker 8."),
        ("joker 9", following("JOKER"), "JOKER=9 does not follow 7♠."),
        ("joker 8", following("8C"), "You hold no joker."),
        ("k", following("8C KC"), "K♣ does not follow 7♠. You can play 8♣."),
        ("k", following("KC"), "Nothing follows: pass"),
        ("p", following("8C"), "You can follow, so you must."),
        ("", following("JOKER", joker_optional=True, joker_any_rank=True), "any rank or pass."),
    ],
)
def test_anything_else_gets_a_hint(typed, view, hint):
    with pytest.raises(Hint, match=re.escape(hint)):
        read_move(typed, view)
