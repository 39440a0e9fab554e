"""A seat is never lost."""

import asyncio
import json
import re
import shutil
import time
from hashlib import sha256
from pathlib import Path

import pytest
from google.protobuf.json_format import MessageToDict
from playwright.async_api import expect

from kosyak_service.testing import running_server
from tests.harness.api import API_KEY, GrpcApi
from tests.web.conftest import WEB
from tests.web.pages import MODULE, PHONE, QUICK, STILL, home, hosts_link, link, no_screen, saying
from tests.web.programs import JS, npm_install

BLOCK_STORAGE = "Object.defineProperty(window, 'localStorage', { get() { throw Error('no'); } })"
FILL_STORAGE = "Storage.prototype.setItem = () => { throw Error('full'); }"
BE_SAFARI = "Object.defineProperty(navigator, 'vendor', { value: 'Apple Computer, Inc.' })"
BE_IN_APP = "Object.defineProperty(navigator, 'userAgent', { value: '(Android 14; wv)' })"
SCAN = """async (bytes) => {
  const picture = await createImageBitmap(new Blob([new Uint8Array(bytes)]));
  const { width, height } = picture;
  const canvas = new OffscreenCanvas(width, height).getContext("2d");
  canvas.drawImage(picture, 0, 0);
  return jsQR(canvas.getImageData(0, 0, width, height).data, width, height)?.data;
}"""
STALL_FIRST_STREAM = """
const { read } = ReadableStreamDefaultReader.prototype;
let first;
ReadableStreamDefaultReader.prototype.read = async function () {
  let chunk;
  do chunk = await read.call(this);
  while (window.isStalled && this === first);
  first ??= this;
  return chunk;
};
// So that only the reply to a move can show that the stream is behind.
const later = setTimeout;
window.setTimeout = (action, ms) => ms < 25000 && later(action, ms);
"""
PARSE = """async (links) => {
  const { parseAddress } = await %s("links.js");
  return links.map((link) => parseAddress(new URL(link)));
}"""


def as_saved(first_token, **fields):
    """The key and the value that an earlier release's page left in `localStorage`."""
    place_id = sha256(first_token.encode()).hexdigest()[:12]
    place = {"id": place_id, "token": first_token, "usedAt": int(time.time() * 1000), **fields}
    return f"kosyak/place/{place_id}", json.dumps(place)


@pytest.mark.slow
async def test_continue_elsewhere_gives_a_link_and_a_qr_code(visit, web, api):
    game = await api.create()
    phone = await visit(hosts_link(web, game), device_scale_factor=2, **PHONE)
    addresses = []
    phone.page.on("request", lambda request: addresses.append(request.url))
    await phone.press("Menu", "Continue elsewhere")
    picture = await phone.page.locator(".qr svg").screenshot()
    reader = (npm_install(JS) / "node_modules/jsqr/dist/jsQR.js").read_text()
    await phone.page.evaluate(f"() => {{ {reader} }}")
    scanned = await phone.page.evaluate(SCAN, list(picture))
    assert scanned == await phone.link_shown()
    assert addresses and "kt_" not in "".join([*addresses, phone.page.url, web.log])

    laptop = await visit(scanned)
    await expect(laptop.cards).to_have_count(27)
    await laptop.press("Menu", "Players and links")
    await expect(laptop.page.get_by_label("Link for spectators")).to_have_value(
        link(web, game, None)
    )
    await expect(laptop.button("Share the host's controls")).to_be_visible()


@pytest.mark.slow
async def test_an_invitation_stays_in_the_address_until_it_is_accepted(visit, web, api):
    game = await api.create(players=[{}, {"open": True}])
    guest = await visit(link(web, game, 1) + "?utm_source=tg")
    await expect(guest.button("Take the seat")).to_be_visible()
    assert guest.page.url == link(web, game, 1)
    await guest.press("Take the seat")
    await expect(guest.cards).to_have_count(27)
    assert "kt_" not in guest.page.url


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "warning"),
    [
        (BLOCK_STORAGE, "cannot save your seat"),
        (FILL_STORAGE, "cannot save your seat"),
        (BE_SAFARI, "after 7 days"),
        (BE_IN_APP, "inside an app"),
    ],
    ids=["blocked", "full", "safari", "in-app"],
)
async def test_a_browser_that_may_forget_warns_and_gives_a_link(visit, web, api, script, warning):
    game = await api.create(players=[{}, {"open": True}])
    guest = await visit("about:blank", **PHONE)
    await guest.page.add_init_script(script)
    await guest.page.goto(link(web, game, 1))
    await guest.press("Take the seat")
    await expect(guest.cards).to_have_count(27)
    await guest.page.reload()
    await expect(guest.cards).to_have_count(27)
    await expect(guest.note).to_contain_text(warning)
    await guest.press("Keep a link")
    token = (await guest.link_shown()).split("/")[-1]
    assert (await game.view(token)).viewer_seat == 1


async def test_a_link_survives_what_messengers_do_to_it(visit, web, api):
    game = await api.create()
    good = link(web, game, 0)
    player = await visit(good.replace("#", "%23") + ").")
    await expect(player.cards).to_have_count(27)
    assert "kt_" not in web.log

    tails = [".", ")", "/", "%20", "?utm_source=tg", "&a=b/c", "»,", "%0D%0A", "/?fbclid=1", "-"]
    damaged = [good + tail for tail in tails]
    damaged += [good.replace("#", text) for text in ("?utm_source=tg#", "?utm_source=tg%23")]
    whole = {"link": {"role": "seat", "gameId": game.id, "token": game.token(0)}}
    assert await player.page.evaluate(PARSE % MODULE, damaged) == [whole] * len(damaged)

    cut = [good[:length] for length in range(good.index("#") + 2, len(good))]
    cut += [good[:-1] + ".", hosts_link(web, game)[:-3]]
    assert await player.page.evaluate(PARSE % MODULE, cut) == [{"problem": "badLink"}] * len(cut)

    await player.page.goto(good.replace(game.id, game.id[1:]))
    await player.page.wait_for_url(re.compile("#table/"))
    await expect(player.cards).to_have_count(27)
    await player.page.goto(good[:-5].replace("#", "%23").replace("seat/", "seat%2F"))
    await expect(player.main).to_contain_text("link is incomplete")


@pytest.mark.slow
async def test_a_proxy_that_says_too_many_requests_is_waited_out(visit, web, api):
    game = await api.create("2C 7S", "8S 9S")
    player = await visit("about:blank")
    player.excuse("429")
    for method in ("GetTable", "StreamEvents", "Play"):
        await player.page.route(f"**/{method}", lambda route: route.fulfill(status=429), times=1)
    await player.page.goto(link(web, game, 0))
    await player.press("7 of spades")
    await player.sees_turn(2)


@pytest.mark.slow
async def test_a_proxys_404_in_mid_game_is_waited_out(visit, web, api):
    game = await api.create("2C 7S", "8S 9S")
    player = await visit("about:blank")
    player.excuse("404")
    for method in ("StreamEvents", "Play"):
        await player.page.route(f"**/{method}", lambda route: route.fulfill(status=404), times=1)
    await player.page.goto(link(web, game, 0))
    await player.press("7 of spades")
    await player.sees_turn(2)


@pytest.mark.slow
async def test_a_stream_that_misses_an_answered_move_is_opened_again(visit, web, api):
    game = await api.create("2C 7S", "8S 9S")
    player = await visit("about:blank")
    await player.page.add_init_script(STALL_FIRST_STREAM)
    await player.page.goto(link(web, game, 0))
    await player.sees_turn(1)
    await player.page.evaluate("window.isStalled = true")
    await player.press("7 of spades")
    await player.sees_turn(2)


@pytest.mark.slow
async def test_the_seat_outlasts_a_wrong_store_and_a_restored_backup(visit, new_store):
    store = Path(new_store("sqlite"))
    with running_server(*WEB, "--api-key", API_KEY, "--store", str(store)) as server:

        async def restart_on(folder):
            server.kill()
            shutil.rmtree(store.parent)
            shutil.copytree(folder, store.parent) if folder else store.parent.mkdir()
            await asyncio.to_thread(server.restart)

        async with GrpcApi(server.address) as api:
            game = await api.create(dealer=1, rules={"turn_limit": 4}, **QUICK)
        backup = shutil.copytree(store.parent, store.parent.with_suffix(".backup"))
        player = await visit(link(server, game, 0), **STILL)
        player.excuse("net::ERR_", "404")
        await player.sees_turn(1)

        await restart_on(None)
        await expect(player.main).to_contain_text("no such game")
        await restart_on(backup)
        await player.page.reload()
        await player.sees_turn(1)
        await player.move()
        await player.sees_turn(2)

        await restart_on(backup)
        await player.sees_turn(1)
        await expect(player.note).to_contain_text("went back to an earlier point")

        # This time the game goes on another way before the page is back, so its cursor is good.
        await player.move()
        await player.sees_turn(2)
        await player.page.route("**/StreamEvents", lambda route: route.abort())
        await restart_on(backup)
        async with GrpcApi(server.address) as api:
            await game.via(api).play_out()
        await player.page.unroute("**/StreamEvents")
        await expect(player.result).to_contain_text("Shuffle checked")


@pytest.mark.slow
async def test_every_link_leads_on_to_the_tables_current_game(visit, web, api):
    first = await api.create(players=[{"name": "Anya"}, {}, {"open": True}])
    await first.ask("AbortGame", first.host)
    player = await visit(link(web, first, 0), **STILL)
    await expect(player.result).to_contain_text("The host ended the game early")
    player.excuse("404", "net::ERR_")
    await player.page.route("**/StreamEvents", lambda route: route.abort())
    await player.set_hidden(False)
    second = await first.next(0)
    await second.ask("AbortGame", first.host)
    third = await second.next(0)
    for game in (first, second):
        await game.ask("DeleteGame", first.host)
    await player.page.unroute("**/StreamEvents")
    await expect(player.status).to_be_visible()

    await player.page.goto(link(web, first, None))
    await expect(player.status).to_contain_text("You are watching")
    await player.page.close()
    player = await visit(link(web, first, 2))
    player.excuse("404")
    await player.press("Take the seat")
    await expect(player.cards).to_have_count(36)
    assert not (await third.view()).seats[2].player.open

    await third.ask("DeleteGame", first.host)
    await expect(player.main).to_contain_text("last game was deleted")
    await player.page.reload()
    await expect(player.main).to_contain_text("last game was deleted")


async def test_seats_that_release_0_1_saved_still_work(visit, web, api):
    first = await api.create(players=[{}, {"open": True}, {"open": True}], dealer=2)
    invitations = list(first.created.invitations)
    seen = {"gameId": first.id, "commitment": first.created.game.commitment, "sequence": 1}
    await first.ask("AbortGame", first.host)
    second = await first.next(0)
    await first.ask("DeleteGame", first.host)
    secret = "6f1c2a34-9b7d-4e58-a1c3-0d2e4f6a8b9c"
    acceptance = {"gameId": second.id, "name": "Boris", "idempotencySecret": secret}
    await second.ask("AcceptInvitation", invitations[1], name="Boris", idempotency_secret=secret)
    creators = as_saved(
        first.token(0),
        role="seat",
        gameId=first.id,
        invitations=invitations,
        spectatorToken=first.spectator,
        firstSeen=seen,
        others=["\u2068Player 2\u2069", "\u2068Player 3\u2069"],
        isOver=False,
    )
    # This guest's reply was lost.
    guests = as_saved(invitations[1], role="invitation", gameId=second.id, acceptance=acceptance)

    player = await visit(no_screen(web), **STILL)
    player.excuse("404")
    await player.page.evaluate(
        "(all) => all.map((each) => localStorage.setItem(...each))", [creators, guests]
    )
    await player.page.goto(home(web))
    await expect(player.page.locator(".saved li")).to_have_text([re.compile("Boris.*Game 2")])
    await player.page.locator(".saved a").click()
    await expect(player.cards).to_have_count(36)
    await player.press("Menu", "Players and links")
    await expect(player.page.get_by_label("Invitation for")).to_have_value(link(web, second, 2))

    await player.page.goto(f"{home(web)}#table/{json.loads(guests[1])['id']}")
    await expect(player.page.locator(".name").first).to_have_text("Boris")
    await expect(player.cards).to_have_count(36)


async def test_seats_that_release_0_2_saved_still_work(visit, web, api):
    game = await api.create(players=[{"name": "Anya"}, {"open": True}], dealer=1)
    view = MessageToDict(await game.view(0))
    summary = {name: view[name] for name in ("number", "seats", "viewerSeat", "seatToMove")}
    first_seen = {name: view[name] for name in ("gameId", "commitment", "sequence", "hand")}
    saved = as_saved(
        game.token(0),
        role="seat",
        gameId=game.id,
        tableId=view["tableId"],
        summary=summary | {"isOver": False},
        hostToken=game.host,
        spectatorToken=game.spectator,
        invitations=list(game.created.invitations),
        firstSeen=first_seen | {"time": (await game.events())[0].time.ToJsonString()},
        isDismissed=False,
        isRevoked=False,
    )
    player = await visit(no_screen(web), **STILL)
    await player.page.evaluate("(saved) => localStorage.setItem(...saved)", saved)
    await player.page.goto(home(web))
    await player.page.locator(".saved a", has_text="Your turn").click()
    await player.press("Menu", "Players and links")
    for label, seat in [("Invitation for", 1), ("Link for spectators", None)]:
        await expect(player.page.get_by_label(label)).to_have_value(link(web, game, seat))
    await player.press("Close", "Menu", "Continue elsewhere")
    assert await player.link_shown() == hosts_link(web, game)
    await player.press("Close")
    await player.resign()
    await expect(player.result).to_contain_text("Shuffle checked")
    await player.press("Play again")
    await expect(player.button("Resign")).to_be_visible()


async def test_a_replacement_that_release_0_3_began_is_finished(visit, web, api):
    game = await api.create()
    view, secret = MessageToDict(await game.view(0)), "6f1c2a34-9b7d-4e58-a1c3-0d2e4f6a8b9d"
    await game.ask("ReplaceToken", game.host, role="ROLE_HOST", idempotency_secret=secret)
    saved = as_saved(
        game.token(0),
        role="seat",
        **{name: view[name] for name in ("gameId", "tableId")},
        summary={name: view[name] for name in ("number", "seats", "viewerSeat", "seatToMove")},
        hostToken=game.host,
        hostSecret=secret,
    )
    player = await visit(no_screen(web), **STILL)
    await player.page.evaluate("(saved) => localStorage.setItem(...saved)", saved)
    await player.page.goto(f"{home(web)}#table/{json.loads(saved[1])['id']}")
    await player.press("Menu", "Players and links", "Share the host's controls")
    await game.ask("AbortGame", (await player.link_shown()).split("/")[5])


@pytest.mark.slow
async def test_the_front_page_lists_every_table_first(visit, web, api):
    def against(player, **fields):
        return api.create("2C 7S", "8S 9S", players=[{}, player], **fields)

    games = [await against({"name": name}) for name in ("Anya", "Boris", "Vera")]
    games.append(await against({"bot": "greedy"}, turn_timeout={"seconds": 3600}))
    player = await visit("about:blank", **PHONE)
    for game in games:
        await player.page.goto(link(web, game, 0))
        await player.page.wait_for_url(re.compile("#table/"))
        await player.sees_turn(1)
    await player.page.goto("about:blank")
    await games[1].play("7S")
    await games[2].ask("Resign", 1)
    await games[3].ask("Resign", 0)
    unseen = await games[3].next(games[3].host)

    await player.page.goto(home(web))
    rows = player.page.locator(".saved li")
    await expect(rows.first).to_be_in_viewport(ratio=1)
    await expect(rows).to_contain_text(
        [
            re.compile("Greedy bot.*Game 2 · Wins: .Greedy bot. ★1 · just now"),
            saying("VeraBetween gamesGame 1 · Wins: You ★1"),
            saying("BorisBoris to play"),
            saying("AnyaYour turn"),
        ]
    )
    assert not (await unseen.view()).seats[0].shown_up

    await player.press(saying("Dismiss the table with Boris"), "Undo")
    await player.press(saying("Dismiss the table with Vera"), "RU: Русский")
    await expect(rows).to_contain_text(["Жадный бот", "Boris", "Anya"])
    await expect(rows).to_have_count(3)
    await player.page.goto(link(web, games[2], 0))
    await expect(player.result).to_be_visible()
