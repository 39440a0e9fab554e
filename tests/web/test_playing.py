"""Games at the browser table."""

import asyncio
import re

import pytest
from playwright.async_api import expect

from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service.testing import running_server
from tests.harness.api import API_KEY, GrpcApi, eventually, moves_in
from tests.web.pages import PHONE, QUICK, link

SEED = "table 3"
"""As `Visitor.move` plays it, this deal has jokers and a kosyak, and seat 0 goes out."""
COUNT_FLIGHTS = """() => {
  const { animate } = Element.prototype;
  window.flights = 0;
  Element.prototype.animate = function (...how) {
    if (this.matches(".card")) flights++;
    return animate.apply(this, how);
  };
}"""


@pytest.mark.slow
async def test_two_browsers_play_a_whole_game_and_play_again(visit, new_store):
    flags = ("--http", "127.0.0.1:0", "--api-key", API_KEY, "--store", new_store("sqlite"))
    with running_server(*flags) as server:
        async with GrpcApi(server.address) as api:
            game = await api.create(players=[{"name": "Anya"}, {"open": True}], seed=SEED, **QUICK)
        still = {"reduced_motion": "reduce"}
        anya = await visit(link(server, game, 0), **still)
        boris = await visit(link(server, game, 1), locale="ru", **PHONE, **still)
        assert not await anya.page.evaluate("isSecureContext")
        await boris.page.get_by_label("Ваше имя").fill("Борис")
        await boris.button("Сесть за стол").click()

        async def view():
            async with GrpcApi(server.address) as api:
                return await game.via(api).view()

        made, now = [], await view()
        while not now.HasField("result"):
            mover, other = (anya, boris) if now.seat_to_move == 0 else (boris, anya)
            if now.turn == 8:
                await mover.page.reload()
            await mover.sees_turn(now.turn)
            await expect(mover.cards).to_have_count(now.seats[now.seat_to_move].card_count)
            if now.turn == 15:
                anya.excuse("net::ERR_")
                boris.excuse("net::ERR_")
                server.kill()
                await expect(anya.page.locator("#notice")).to_contain_text("No connection")
            made.append(await mover.move())
            if now.turn == 15:
                await asyncio.to_thread(server.restart)
            await other.sees_turn(now.turn + 1)
            if made[-1] == "kosyak":
                await expect(boris.page.locator(".stamp")).to_contain_text("Косяк!")
            now = await view()

        assert made.count("joker") >= 2 and "kosyak" in made and now.turn == len(made) + 1 > 50
        assert (now.result.reason, now.result.winners) == (pb.END_REASON_WENT_OUT, [0])
        await expect(anya.result).to_contain_text("You win!")
        await expect(boris.result).to_contain_text(re.compile("Побеждает .Anya"))

        await anya.button("Play again").click()
        await expect(boris.note).to_contain_text("Началась новая партия")
        for player in (anya, boris):
            await expect(player.cards).to_have_count(27)
            await expect(player.page.locator(".wins")).to_have_text("★1")
            await expect(player.page.locator("#notice")).to_be_empty()
        await anya.resign()
        await expect(boris.result).to_contain_text("Вы победили!")
        await expect(boris.result).to_contain_text("Раздача проверена")


async def test_a_newcomer_plays_the_bots_and_comes_back(visit, keyless):
    player = await visit(f"http://{keyless.http_address}/")
    page = player.page
    await page.get_by_role("radio", name="4").check()
    for number, bot in enumerate(["random", "casual", "strong"], 1):
        await page.get_by_label(f"Opponent {number}").select_option(bot)
    await page.get_by_text("Clock and house rules").click()
    await page.get_by_label("Bots' pace").select_option(label="Brisk")
    await page.get_by_label("A joker need not be played").check()
    async with page.expect_response("**/CreateGame") as creation:
        await player.button("Deal").click()
    created = (await (await creation.value).json())["game"]
    assert (created["botPace"], created["rules"]["jokerOptional"]) == ("0.500s", True)
    names = ["You", "Random bot", "Casual bot", "Strong bot"]
    await expect(page.locator(".name")).to_have_text(names)
    await expect(player.status).to_contain_text("Your turn")
    await player.move()
    await expect(page.get_by_role("log")).to_contain_text(re.compile("You (play|take)"))

    await page.get_by_role("link", name="Kosyak").click()
    await page.get_by_role("link", name="Strong bot").click()
    await expect(page.locator(".name")).to_have_text(names)


async def test_a_game_by_keyboard_alone(visit, web, api):
    game = await api.create("2C 7S JOKER", "8S 9S KD KH", **QUICK)
    player = await visit(link(web, game, 0))
    press = player.page.keyboard.press
    await expect(player.button("2 of clubs")).to_be_focused()
    await press("ArrowRight")
    await press("Enter")
    await player.sees_turn(2)
    await game.play("8S 9S")
    await expect(player.status).to_have_text("Your turn: play joker")
    for key in ("Home", "Enter", "End", "Enter", "Escape", "Enter"):
        await press(key)
    await expect(player.dialog.get_by_role("button")).to_have_text(["8", "10", "Cancel"])
    for key in ("ArrowRight", "ArrowRight", "Enter"):
        await press(key)
    await expect(player.button("2 of clubs")).to_be_focused()
    await player.sees_turn(5)
    await press("Space")
    await expect(player.page.get_by_role("heading", name="You win!")).to_be_focused()
    assert moves_in(await game.events()) == ["7S", "8S", "9S", "JOKER=10", "2C"]


@pytest.mark.slow
async def test_cards_fly_unless_the_player_wants_no_motion(visit, web, api):
    for motion, flights in [("no-preference", 4), ("reduce", 0)]:
        game = await api.create("2C 7S", "8S 9S", **QUICK)
        player = await visit(link(web, game, None), reduced_motion=motion)
        await player.sees_turn(1)
        await player.page.evaluate(COUNT_FLIGHTS)
        await player.sees_turn((await game.play("7S 8S")).turn)
        assert await player.page.evaluate("flights") == flights


@pytest.mark.slow
async def test_the_deadlock_warning_counts_down_to_the_deadlock(visit, web, api):
    game = await api.create("2C 2D 2H QS QH", "7S", rules={"deadlock_circles": 4}, **QUICK)
    player = await visit(link(web, game, None))
    warning = player.page.locator(".warning")
    await game.play("2C")
    await player.sees_turn(2)
    await expect(warning).to_be_empty()
    for move, kosyaks in [("pass", 3), ("2D", 3), ("pass", 2), ("QS", 2)]:
        await player.sees_turn((await game.play(move)).turn)
        await expect(warning).to_contain_text(f"after {kosyaks} more kosyaks")
    await game.play("pass 2H")
    await expect(warning).to_contain_text("after 1 more kosyak in a row")
    await game.play("pass")
    await expect(player.result).to_contain_text("Deadlock: the fewest cards win")


@pytest.mark.slow
async def test_the_clock_goes_by_the_servers_time(visit, web, api):
    game = await api.create(turn_timeout={"seconds": 5400}, dealer=1)
    player = await visit(link(web, game, 0))
    await expect(player.page.locator(".tag")).to_have_text("away")
    await expect(player.page.get_by_role("timer")).to_have_count(0)
    await player.page.clock.set_system_time("2040-01-01")
    await game.view(1)
    await player.page.reload()
    clock = player.page.locator("[aria-current]").get_by_role("timer")
    await expect(clock).to_have_text(re.compile(r"^(8\d|90)m$"))


async def test_a_move_whose_reply_is_lost_is_made_once(visit, web, api):
    game = await api.create("2C 7S", "8S 9S")
    player = await visit(link(web, game, 0))
    player.excuse("net::ERR_")
    await player.lose_reply("Play")
    async with player.page.expect_response("**/Play") as retry:
        await player.button("7 of spades").dblclick()
    assert (await retry.value).ok
    assert moves_in(await game.events()) == ["7S"]


@pytest.mark.slow
async def test_a_hidden_tab_holds_no_connection_and_still_follows(visit):
    flags = ("--http", "127.0.0.1:0", "--api-key", API_KEY, "--metrics", "127.0.0.1:0")
    with running_server(*flags) as server:
        async with GrpcApi(server.address) as api:
            game = await api.create("2C 7S", "8S 9S")
            player = await visit(link(server, game, 1))
            await player.sees_turn(1)

            async def set_hidden(hidden, streams):
                async def has_streams():
                    metrics = await player.page.request.get(f"http://{server.metrics_address}/")
                    return f"\nkosyak_open_streams {streams}.0" in await metrics.text()

                await player.set_hidden(hidden)
                await eventually(has_streams)

            await set_hidden(True, streams=0)
            await game.play("7S")
            await expect(player.page).to_have_title("Your turn · Kosyak")
            await set_hidden(True, streams=0)
            await set_hidden(False, streams=1)
            await player.page.close()
