"""The error table. LIMIT_REACHED is in test_limits, and the last two in service/test_faults."""

from uuid import uuid4

import pytest

from kosyak.v1 import kosyak_pb2 as pb
from tests.harness.api import API_KEY, Game, events_from, refused

SEVEN = {"rank": pb.RANK_SEVEN, "suit": pb.SUIT_HEARTS}
JOKER = {"rank": pb.RANK_JOKER}
TWO = [{}, {}]


def hands(*held):
    return {"players": TWO, "arranged": {"hands": [{"cards": cards} for cards in held]}}


BAD_CREATIONS = [
    ({"players": [{}] * 6}, "players must be 2 to 5, not 6"),
    ({"players": [{}]}, "players"),
    ({"players": [{}, {"bot": "genius"}]}, "players[1].bot"),
    ({"players": [{}, {"bot": "greedy", "open": True}]}, "players[1].open"),
    ({"players": [{"name": "я" * 65}, {}]}, "players[0].name"),
    ({"players": [{"name": "a\x1b[2J"}, {}]}, "U+001B"),
    ({"players": [{"name": "a\x85"}, {}]}, "U+0085"),
    ({"players": TWO, "dealer": 2}, "dealer"),
    ({"players": TWO, "rules": {"deadlock_circles": 101}}, "rules.deadlock_circles"),
    ({"players": TWO, "rules": {"turn_limit": 10_001}}, "rules.turn_limit"),
    ({"players": TWO, "seed": ""}, "seed"),
    ({"players": TWO, "seed": "s" * 257}, "seed"),
    ({"players": TWO, "seed": "a\0b"}, "seed"),
    ({"players": TWO, "idempotency_secret": "order-17"}, "idempotency_secret"),
    ({"players": TWO, "idempotency_secret": "0" * 32}, "idempotency_secret"),
    ({"players": TWO, "turn_timeout": {"nanos": 999_000_000}}, "turn_timeout"),
    ({"players": TWO, "turn_timeout": {}}, "turn_timeout"),
    ({"players": TWO, "turn_timeout": {"seconds": 10**11}}, "turn_timeout"),
    ({"players": TWO, "bot_pace": {"seconds": -1}}, "bot_pace"),
    ({"players": TWO, "bot_pace": {"nanos": -5 * 10**8}}, "0 s to 60 s, not -0.5 s"),
    ({"players": TWO, "bot_pace": {"seconds": 60, "nanos": 1000}}, "to 60 s, not 60.000001 s"),
    ({"players": TWO, "turn_timeout": {"seconds": 31_536_001}}, "(365 days), not 31536001 s"),
    ({"players": TWO, "host_data": {"player_ids": ["one"]}}, "host_data.player_ids"),
    ({"players": TWO, "host_data": {"player_ids": ["a", "\n"]}}, "host_data.player_ids[1]"),
    ({"players": TWO, "host_data": {"labels": {"": "x"}}}, "host_data.labels"),
    ({"players": TWO, "host_data": {"labels": dict.fromkeys("abcdefghijklmnopq", "")}}, "16"),
    (hands([SEVEN]), "arranged.hands"),
    (hands([SEVEN], []), "seat 1 is empty"),
    (hands([SEVEN], [SEVEN]), "7H is dealt 2 times"),
    (hands([SEVEN], [{"rank": 99, "suit": 1}]), "arranged.hands[1].cards[0]"),
]


async def test_bad_creations_name_their_field_even_without_the_key(api):
    for fields, saying in BAD_CREATIONS:
        with refused("INVALID_REQUEST", saying):
            await api.call(pb.CreateGameRequest(**fields))


async def test_creation_takes_the_key(api):
    other = await api.create()
    for token in ("", "wrong", other.host):
        with refused("BAD_TOKEN", "API key"):
            await api.call(pb.CreateGameRequest(players=TWO), token)


def elsewhere(game, game_id):
    return Game(game.api, game_id, game.created)


async def with_another_tables_token(game):
    await game.move((await game.api.create()).token(1), 2, "8S")


# Seat 0 has led 7S. Seat 1 holds 8S 9H JOKER, and is to answer turn 2.
REFUSALS = [
    ("INVALID_REQUEST", "turn", lambda g: g.move(1, 0, "8S")),
    ("INVALID_REQUEST", "turn", lambda g: g.move("wrong", 0, "pass")),
    ("INVALID_REQUEST", "card is required", lambda g: g.ask("Play", 1, turn=2)),
    ("INVALID_REQUEST", "card", lambda g: g.ask("Play", 1, turn=2, card={"rank": 8})),
    ("INVALID_REQUEST", "card", lambda g: g.ask("Play", 1, turn=2, card=JOKER | {"suit": 1})),
    ("INVALID_REQUEST", "declared_rank", lambda g: g.ask("Play", 1, turn=2, card=JOKER)),
    (
        "INVALID_REQUEST",
        "declared_rank",
        lambda g: g.ask("Play", 1, turn=2, card=JOKER, declared_rank=pb.RANK_JOKER),
    ),
    (
        "INVALID_REQUEST",
        "only for a joker",
        lambda g: elsewhere(g, "none").ask("Play", 1, turn=2, card=SEVEN, declared_rank=8),
    ),
    ("INVALID_REQUEST", "seat", lambda g: g.ask("ReplaceToken", g.host)),
    ("INVALID_REQUEST", "seat must be 0 to 2", lambda g: g.ask("ReplaceToken", g.host, seat=3)),
    ("GAME_NOT_FOUND", "", lambda g: elsewhere(g, "").view("")),
    ("GAME_NOT_FOUND", "", lambda g: elsewhere(g, "'; DROP TABLE\0" * 900).view()),
    ("GAME_NOT_FOUND", "", lambda g: elsewhere(g, "0" * 24 + "-1").move(1, 2, "8S")),
    ("GAME_NOT_FOUND", "", lambda g: elsewhere(g, g.id[:-1] + "2").view()),
    ("GAME_NOT_FOUND", "", lambda g: elsewhere(g, g.id[:-1] + "01").view()),
    ("GAME_NOT_FOUND", "", lambda g: elsewhere(g, g.id[:-1] + "2").ask("DeleteGame", g.host)),
    ("GAME_NOT_FOUND", "", lambda g: events_from(elsewhere(g, str(uuid4())).stream())),
    ("BAD_TOKEN", "no token", lambda g: g.view("")),
    ("BAD_TOKEN", "", lambda g: g.view(g.id)),
    ("BAD_TOKEN", "", lambda g: events_from(g.stream("wrong", after=99))),
    ("BAD_TOKEN", "", with_another_tables_token),
    ("NOT_ALLOWED", "seat token", lambda g: g.move(g.spectator, 9, "8S")),
    ("NOT_ALLOWED", "", lambda g: g.move(g.host, 2, "pass")),
    ("NOT_ALLOWED", "", lambda g: g.move(API_KEY, 2, "8S")),
    ("NOT_ALLOWED", "", lambda g: g.ask("Resign", g.host)),
    ("NOT_ALLOWED", "host", lambda g: g.ask("AbortGame", 0)),
    ("NOT_ALLOWED", "host", lambda g: g.ask("DeleteGame", g.spectator)),
    ("NOT_ALLOWED", "host", lambda g: g.ask("StartClock", 0)),
    ("NOT_ALLOWED", "host", lambda g: g.ask("ReplaceToken", 0, seat=1)),
    ("NOT_ALLOWED", "invitation", lambda g: g.ask("AcceptInvitation", g.host)),
    ("NOT_ALLOWED", "", lambda g: g.ask("NextGame", g.spectator)),
    ("BAD_CURSOR", "last event is 2", lambda g: g.ask("GetGame", 1, after_sequence=3)),
    ("BAD_CURSOR", "", lambda g: events_from(g.stream(1, after=3))),
    ("GAME_NOT_OVER", "record", lambda g: g.ask("ExportGame", g.host)),
    ("GAME_NOT_OVER", "next", lambda g: g.ask("NextGame", 0)),
    ("STALE_TURN", "it is turn 2", lambda g: g.move(1, 3, "8S")),
    ("STALE_TURN", "", lambda g: g.move(0, 1, "2C")),
    ("STALE_TURN", "", lambda g: g.move(1, 1, "7S")),
    ("NOT_YOUR_TURN", "seat 1", lambda g: g.move(0, 2, "AS")),
    ("NOT_YOUR_TURN", "", lambda g: g.move(2, 2, "pass")),
    ("CARD_NOT_IN_HAND", "AS", lambda g: g.move(1, 2, "AS")),
    (
        "CARD_DOES_NOT_FOLLOW",
        "9H does not follow 7S: play a 6, an 8 or a joker",
        lambda g: g.move(1, 2, "9H"),
    ),
    ("CARD_DOES_NOT_FOLLOW", "declare a 6 or an 8", lambda g: g.move(1, 2, "JOKER=7")),
    ("MUST_PLAY", "", lambda g: g.move(1, 2, "pass")),
]


@pytest.mark.parametrize("reason", dict.fromkeys(row[0] for row in REFUSALS))
async def test_a_refusal_has_its_reason_and_changes_nothing(api, reason):
    game = await api.create("2C 7S", "8S 9H JOKER", "3D 4D")
    await game.play("7S")
    before = await game.ask("GetGame", 1, after_sequence=0)
    for saying, attempt in [row[1:] for row in REFUSALS if row[0] == reason]:
        with refused(reason, saying):
            await attempt(game)
        assert await game.ask("GetGame", 1, after_sequence=0) == before


async def test_a_leader_cannot_pass(api):
    game = await api.create()
    with refused("MUST_PLAY", "lead"):
        await game.move(game.created.game.seat_to_move, 1, "pass")


async def test_a_finished_game_takes_nothing_more(api):
    game = await api.create("7S", "8S")
    await game.play("7S")
    before = await game.events()
    for attempt in (
        game.move(1, 2, "8S"),
        game.move(1, 9, "pass"),
        game.ask("Resign", 1),
        game.ask("AbortGame", game.host),
        game.ask("StartClock", game.host),
    ):
        with refused("GAME_OVER"):
            await attempt
    assert await game.events() == before
