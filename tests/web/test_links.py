"""Invitations, spectators, and links that lead nowhere."""

from playwright.async_api import expect

from tests.harness.api import API_KEY, kinds
from tests.web.pages import REACTION_SECONDS, home, link

MARKUP = "<img src=x onerror=alert(1)>"


async def test_only_the_creator_needs_the_key_and_names_stay_text(visit, web):
    creator = await visit(home(web))
    creator.excuse("401")
    page = creator.page
    await page.get_by_label("Your name").fill(MARKUP)
    await page.get_by_label("Opponent 1").select_option(label="A friend, by link")
    await expect(page.get_by_label("API key")).to_be_hidden()
    for problem, key in [("needs its API key", "ключ"), ("not this server's", API_KEY)]:
        await creator.button("Deal").click()
        await expect(page.locator(".problem")).to_contain_text(problem)
        await page.get_by_label("API key").fill(key)
    await creator.button("Deal").click()
    invitation = await page.get_by_label("Invitation for").input_value()
    watching = await page.get_by_label("Link for spectators").input_value()
    assert API_KEY not in await page.evaluate("JSON.stringify([localStorage, sessionStorage])")

    friend, spectator = await visit(invitation), await visit(watching)
    await expect(friend.page.locator(".sheet")).to_contain_text(MARKUP)
    await friend.button("Take the seat").click()
    await expect(friend.cards).to_have_count(27)
    await expect(creator.dialog).to_have_count(0)
    await expect(spectator.status).to_contain_text("You are watching")
    await expect(spectator.cards).to_have_count(0)

    await friend.resign()
    for visitor in (creator, friend, spectator):
        await expect(visitor.result).to_contain_text(MARKUP)
        await expect(visitor.result).to_contain_text("Shuffle checked")
        await expect(visitor.page.locator("img")).to_have_count(0)
    await friend.press("Play again")
    await creator.page.wait_for_timeout(1000 * REACTION_SECONDS)
    await creator.press("Play again")
    await expect(spectator.status).to_contain_text("You are watching")


async def test_an_invitation_is_used_up_by_its_button_alone_and_once(visit, web, api):
    game = await api.create(players=[{}, {"open": True}])
    latecomer, guest = await visit(link(web, game, 1)), await visit(link(web, game, 1))
    await expect(latecomer.button("Take the seat")).to_be_visible()
    assert (await game.view()).seats[1].player.open

    guest.excuse("net::ERR_")
    await guest.lose_reply("AcceptInvitation")
    await guest.button("Take the seat").click()
    await expect(guest.cards).to_have_count(27)
    assert kinds(await game.events()).count("invitation_accepted") == 1

    await guest.page.goto("about:blank")
    await guest.page.goto(link(web, game, 1))
    await expect(guest.cards).to_have_count(27)

    latecomer.excuse("401")
    await latecomer.button("Take the seat").click()
    await expect(latecomer.page.locator("main")).to_contain_text("invitation is used up")


async def test_the_address_bar_gives_no_seat_away(visit, web, api):
    game = await api.create()
    player = await visit(link(web, game, 0))
    await expect(player.cards).to_have_count(27)
    assert game.token(0) not in player.page.url
    stranger = await visit(player.page.url)
    await expect(stranger.page.locator("main")).to_contain_text("only in the browser that it came")


async def test_a_link_that_fails_says_why(visit, web, api):
    game = await api.create()
    player = await visit(link(web, game, 0))
    main = player.page.locator("main")
    player.excuse("401", "404")
    await player.sees_turn(1)
    await game.ask("ReplaceToken", game.host, seat=0)
    await expect(main).to_contain_text("has made a new link for it")
    for fragment, problem in [
        (f"#seat/{game.id}", "link is incomplete"),
        (f"#seat/none/{game.token(1)}", "no such game"),
        (f"#seat/{game.id}/ключ", "link is wrong"),
    ]:
        await player.page.goto(home(web) + fragment)
        await expect(main).to_contain_text(problem)


async def test_a_browser_that_blocks_storage_still_plays(visit, web, api):
    game = await api.create("2C 7S", "8S")
    player = await visit("about:blank")
    blocked = "Object.defineProperty(window, 'localStorage', { get() { throw Error('no'); } })"
    await player.page.add_init_script(blocked)
    await player.page.goto(link(web, game, 0))
    await player.button("RU: Русский").click()
    await player.button("7 пик").click()
    await player.sees_turn(2)
