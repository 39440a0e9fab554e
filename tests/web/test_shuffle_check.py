"""The page's own check of the shuffle."""

from hashlib import sha256

import pytest
from google.protobuf.json_format import MessageToDict

from tests.web.pages import no_screen

HASH = "async (texts) => texts.map((await import('./api/sha256.js')).sha256)"
CHECK = "async (input) => (await import('./api/shuffle.js')).checkShuffle(...input)"


async def test_its_sha256_is_sha256(visit, web):
    texts = ["x" * length for length in range(200)] + ["косяк 🂡" * 40]
    page = (await visit(no_screen(web))).page
    assert await page.evaluate(HASH, texts) == [sha256(t.encode()).hexdigest() for t in texts]


@pytest.mark.parametrize("players", [2, 3, 4, 5])
async def test_it_passes_a_fair_game_and_no_other(visit, web, api, players):
    game = await api.create(players=[{}] * players, rules={"turn_limit": 20})
    first = MessageToDict(await game.view(0))
    other_hand = MessageToDict(await game.view(1))["hand"]
    await game.play_out()
    last = MessageToDict(await game.view(0))
    events = [MessageToDict(event) for event in await game.events()]
    page = (await visit(no_screen(web))).page

    async def verdict(last=last, events=events, first=first):
        return await page.evaluate(CHECK, [last, events, first])

    assert await verdict() == "fair"
    assert await verdict(last=last | {"seed": "0" * 64}) == "wrongSeed"
    promised_later = {"seed": "0", "commitment": sha256(b"kosyak/1/commit/0").hexdigest()}
    assert await verdict(last=last | promised_later) == "wrongSeed"
    assert await verdict(first=first | {"hand": other_hand}) == "wrongDeal"
    assert await verdict(events=[events[0], *events[2:]]) == "wrongDeal"
    swapped = {"hands": last["result"]["hands"][::-1]}
    assert await verdict(last=last | {"result": swapped}) == "wrongDeal"
