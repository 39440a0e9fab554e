"""Stepping through a finished game."""

import json
from base64 import b64encode
from random import Random

import pytest
from playwright.async_api import expect

from kosyak.engine import Deal, Game, Rules
from kosyak.records import Record, RecordError
from tests.web.pages import PHONE, STILL, home, link, no_screen, saying
from tests.web.programs import ROOT

RECORD = (ROOT / "tests/data/record-v1.json").read_text("utf-8")
DROP = """(bytes) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([new Uint8Array(bytes)], "game.json"));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""
HANDS = """() => [...document.querySelectorAll(".corners")].map((hand) =>
  [...hand.children].map((card) => card.dataset.card))"""
READ = """async (files) => {
  const { decode, readRecord } = await import("./review/record.js");
  return files.map((file) => {
    try {
      const bytes = Uint8Array.from(atob(file), (letter) => letter.charCodeAt(0));
      const { game, positions } = readRecord(decode(bytes));
      return [game.seats[0].player.name, positions.length];
    } catch ({ kind, step }) {
      return [kind, step ?? null];
    }
  });
}"""


def as_shown(hands):
    def key(card):
        return "RANK_JOKER" if card.is_joker else f"RANK_{card.rank.name} SUIT_{card.suit.name}"

    return [[key(card) for card in hand] for hand in hands]


@pytest.mark.slow
async def test_a_game_is_reviewed_from_its_result(visit, web, api):
    game = await api.create("2C 7S", "8S 9S KD", players=[{}, {"name": "Boris"}])
    await game.play("7S 8S KD pass 9S")
    player = await visit(link(web, game, 0), **PHONE, **STILL)
    story, hands = player.page.locator(".story"), player.page.locator(".corners")
    await player.press("Review")
    await expect(story).to_have_text(saying("Boris is the dealer."))
    await expect(hands.last).to_have_accessible_name("8 of spades, 9 of spades, king of diamonds")
    for _ in range(4):
        await player.button("Next move").tap()
    await expect(story).to_have_text("Kosyak! You take 1 card.")
    await expect(hands.first).to_have_accessible_name("2 of clubs, king of diamonds")
    await player.press("Previous move")
    await expect(player.page.get_by_role("img", name="Pile: king of diamonds")).to_be_visible()
    await player.press("To the end", "RU: Русский")
    await expect(story).to_contain_text(saying("Побеждает Boris"))

    async with player.page.expect_download() as saving:
        await player.press("Скачать")
    saved = (await (await saving.value).path()).read_bytes()
    assert Record.from_json(saved).verify().result.winners == (1,)
    await player.press("Предыдущий ход")
    await player.page.reload()
    await expect(player.page.locator(".counter")).to_have_text("4 / 5")
    await player.press("Назад")
    await expect(player.result).to_be_visible()


async def test_a_void_game_is_reviewed_to_its_last_move(visit, web, api):
    players = [{"name": "Аня"}, {"name": "Boris"}]
    game = await api.create(players=players, turn_timeout={"seconds": 600})
    await game.ask("Resign", game.host, seat=1)
    player = await visit(link(web, game, 0), **STILL)
    await expect(player.result).to_contain_text("the game does not count")
    await player.press("Review", "To the end")
    story = player.page.locator(".story")
    await expect(story).to_contain_text(saying("The game goes on without Boris."))
    await expect(story).to_contain_text("No winner")


async def test_a_dropped_record_shows_the_hands_that_the_engine_replays(visit, web):
    player = await visit(home(web))
    await player.page.evaluate(DROP, list(b'{"format": "something else"}'))
    await expect(player.dialog).to_contain_text("not the record of a Kosyak game")
    forged = json.loads(RECORD)
    forged["result"]["winners"] = [(forged["result"]["winners"][0] + 1) % 3]
    await player.page.evaluate(DROP, list(json.dumps(forged).encode()))
    await expect(player.dialog.last).to_contain_text("result does not follow from its moves")
    await player.page.evaluate(DROP, list(RECORD.encode("utf-16")))
    await expect(player.page.locator(".review .name").first).to_have_text("Аня")

    positions = [as_shown(position.hands) for position in Record.from_json(RECORD).replay()]
    for key, step in [
        ("Home", 0),
        *(("ArrowRight", n) for n in range(1, 12)),
        ("End", -1),
        ("ArrowLeft", -2),
    ]:
        await player.page.keyboard.press(key)
        assert await player.page.evaluate(HANDS) == positions[step]


async def test_a_record_is_read_however_it_was_saved_and_a_bad_one_says_why(visit, web):
    fields = json.loads(RECORD)
    moves = fields["moves"]
    whole = ["Аня", len(moves) + 1]

    def changed(**changes):
        return json.dumps(fields | changes).encode()

    files = [
        *(
            (RECORD.encode(code), whole)
            for code in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
        ),
        (RECORD.replace("\n", "\r\n").encode(), whole),
        (changed(mine=1), whole),
        (b"", ["notRecord", None]),
        (b"null", ["notRecord", None]),
        (RECORD.encode("cp1251"), ["notText", None]),
        (RECORD[:-40].encode(), ["notJson", None]),
        (changed(version=2), ["newer", None]),
        (changed(rules={"novel": True}), ["newer", None]),
        (changed(rules={"turn_limit": "1"}), ["damaged", None]),
        (changed(players=[{}] * 6), ["damaged", None]),
        (changed(players=[{"name": 1}] * 3), ["damaged", None]),
        (changed(deal=None), ["damaged", None]),
        (changed(moves=[moves[0] | {"seat": 3}]), ["damaged", None]),
        (changed(moves=[moves[0] | {"move": "pass"}]), ["illegal", 1]),
        (changed(moves=moves[:-3]), ["falseResult", None]),
    ]
    page = (await visit(no_screen(web))).page
    outcomes = await page.evaluate(READ, [b64encode(file).decode() for file, _ in files])
    assert outcomes == [outcome for _, outcome in files]


def random_record(random):
    """Hands and limits are small, so that games end in every way."""
    players = random.randint(2, 5)
    hands = Deal.shuffled(players, str(random.random())).hands
    deal = Deal([random.sample(hand, 6) for hand in hands], random.randrange(players))
    rules = Rules(
        joker_optional=random.random() < 0.5,
        joker_any_rank=random.random() < 0.5,
        deadlock_circles=random.randint(1, 3),
        turn_limit=random.randint(5, 60),
    )
    game = Game.start(deal, rules)
    while not game.result:
        luck, seat = random.random(), random.randrange(players)
        if luck < 0.03 and seat not in game.resigned:
            game = game.resign(seat)
        else:
            game = game.abort() if luck > 0.99 else game.play(random.choice(game.legal_moves))
    return json.loads(Record.of(game).to_json())


def edits_of(record, random):
    rules, result, moves = record["rules"], record["result"], record["moves"]
    for option, value in rules.items():
        others = [not value] if isinstance(value, bool) else [max(1, value - 1), value + 1]
        yield from ({"rules": rules | {option: other}} for other in others)
    yield {"result": result | {"winners": [random.randrange(len(record["players"]))]}}
    yield {"result": result | {"reason": random.choice(["WENT_OUT", "DEADLOCK", "TURN_LIMIT"])}}
    yield {"result": result | {"reason": "ABORTED", "winners": []}}
    yield {"deal": record["deal"] | {"dealer": random.randrange(len(record["players"]))}}
    yield {"moves": moves[:-1]}
    # The same cards end in the same hands, but the moves may no longer follow each other.
    yield json.loads(json.dumps(record).replace("7S", "KS"))


async def test_it_refuses_just_the_games_that_the_engine_refuses(visit, web):
    random = Random(1)
    records = [random_record(random) for _ in range(100)]
    assert len({record["result"]["reason"] for record in records}) == 5
    files = [
        json.dumps(record | edit).encode()
        for record in records
        for edit in [{}, *edits_of(record, random)]
        if "KS" not in json.dumps(record) or "format" not in edit
    ]

    def is_sound(file):
        try:
            return bool(Record.from_json(file).verify())
        except RecordError:
            return False

    page = (await visit(no_screen(web))).page
    outcomes = await page.evaluate(READ, [b64encode(file).decode() for file in files])
    accepted = [kind not in ("illegal", "falseResult") for kind, _ in outcomes]
    assert accepted == list(map(is_sound, files))
