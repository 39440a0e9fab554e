"""An offer of another game reaches everyone, and nobody who is away holds the table up."""

import pytest
from playwright.async_api import expect

from tests.harness.api import kinds
from tests.web.pages import (
    ANYA,
    AS_THE_PAGE,
    BORIS,
    BY_AGREEMENT,
    HEAR_ALERTS,
    PHONE,
    STILL,
    VERA,
    home,
    hosts_link,
    link,
    saying,
)

pytestmark = pytest.mark.slow

CLOCK = {"turn_timeout": {"seconds": 60}, "show_up_timeout": {"seconds": 120}}


async def finished(api, players=(ANYA, BORIS, VERA), policy=AS_THE_PAGE):
    game = await api.create(players=players, dealer=0, **CLOCK, **policy)
    await game.ask("AbortGame", game.host)
    return game


async def at_the_result(visit, address, **options):
    visitor = await visit(address, **STILL, **options)
    await expect(visitor.result).to_be_visible()
    return visitor


async def test_an_offer_shows_wherever_a_turn_does(visit, web, api):
    game = await finished(api)
    reviewer = await at_the_result(visit, link(web, game, 2), **PHONE)
    await reviewer.press("Review", "Rules")
    on_front_page = await at_the_result(visit, link(web, game, 2))
    await on_front_page.page.goto(home(web) + "#")
    # Notifications need an address that the browser counts as secure.
    address = link(web, game, 2).replace(home(web), f"http://{web.http_address}/")
    hidden = await at_the_result(visit, address, permissions=["notifications"])
    await hidden.page.evaluate(HEAR_ALERTS)
    await hidden.page.evaluate("""localStorage["kosyak/alerts"] = '{"notification": true}'""")
    await hidden.set_hidden(True)
    boris = await at_the_result(visit, link(web, game, 1))

    await boris.press("Play again")
    friends = reviewer, on_front_page, hidden
    for friend in friends:
        await expect(friend.page).to_have_title("Play again? · Kosyak")
    await expect(reviewer.call).to_contain_text(saying("Play again? at the table with Anya and"))
    await expect(reviewer.page.locator("body")).to_have_css("--call", '"Play again?"')
    await expect(on_front_page.page.locator(".saved .state")).to_have_text("Play again?")
    assert await hidden.page.evaluate("heard") == ["Play again?"]
    await expect(boris.page).to_have_title("Kosyak")

    await boris.press("Withdraw")
    for friend in friends:
        await expect(friend.page).to_have_title("Kosyak")
    await expect(reviewer.call).to_be_empty()
    await expect(boris.result.get_by_role("button")).to_have_text(["Review", "Play again"])
    await game.ask("NextGame", 0)
    await expect(hidden.page).to_have_title("Play again? · Kosyak")
    assert await hidden.page.evaluate("heard") == ["Play again?"] * 2


async def test_an_offer_is_declined_and_the_others_are_told(visit, web, api):
    game = await finished(api)
    anya, boris, vera = [await at_the_result(visit, link(web, game, seat)) for seat in range(3)]
    await vera.press("Review")
    await boris.press("Play again")
    await vera.press("Decline")
    await expect(vera.call).to_be_empty()
    await expect(boris.result).to_contain_text(saying("Declined: Vera. Waiting for Anya."))
    await anya.press("Decline")
    await expect(boris.result).to_contain_text(saying("Declined: Anya and Vera."))
    await expect(boris.button("Deal now")).to_be_hidden()

    await anya.press("Play again")
    await boris.press("Deal now")
    await expect(anya.cards).to_have_count(36)


@pytest.mark.parametrize("has_offered", [False, True])
async def test_a_hidden_tab_is_away_and_gets_the_wait_for_latecomers(stopped, visit, has_offered):
    game = await finished(stopped.api)
    anya = await at_the_result(visit, hosts_link(stopped, game))
    boris, vera = [await at_the_result(visit, link(stopped, game, seat)) for seat in (1, 2)]
    if has_offered:
        await vera.press("Play again")
        await expect(vera.button("Withdraw")).to_be_visible()
    await vera.set_hidden(True)
    while not await anya.result.get_by_role("img", name="away").count():
        await stopped.clock.advance(1)
    await anya.press("Play again")
    await expect(anya.button("Deal now")).to_be_visible()
    await (boris.press("Play again") if has_offered else anya.press("Deal now"))

    await expect(vera.page).to_have_title("Your turn · Kosyak")
    await expect(anya.seat("Vera").locator(".tag")).to_have_text("away")
    await expect(anya.page.locator(".countdown")).to_contain_text("The clock starts in")
    second = await game.next(game.host)
    assert "clock_started" not in kinds(await second.events())

    await vera.set_hidden(False)
    await expect(vera.cards).to_have_count(36)
    await expect(anya.page.get_by_role("timer")).to_be_visible()
    await second.ask("AbortGame", game.host)
    await expect(vera.result).to_contain_text("Shuffle checked")
    assert "RANK_" in await vera.page.evaluate("JSON.stringify(localStorage)")


@pytest.mark.parametrize("policy", [AS_THE_PAGE, BY_AGREEMENT], ids=["page", "portal"])
async def test_guests_resume_and_deal_without_the_host_unless_a_portal_needs_all(
    visit, web, api, policy
):
    game = await api.create(players=[ANYA, BORIS, VERA], dealer=0, **CLOCK, **policy)
    await game.ask("StartClock", game.host)
    await game.ask("StopClock", game.host)
    boris, vera = [await visit(link(web, game, seat), **STILL) for seat in (1, 2)]
    await expect(vera.main).to_contain_text("The clock is paused")
    if policy is AS_THE_PAGE:
        await vera.press("Resume")
        await expect(boris.main).to_contain_text("The clock is running again.")
    await expect(vera.button("Resume")).to_be_hidden()

    await game.ask("AbortGame", game.host)
    await boris.press("Play again")
    await expect(boris.result).to_contain_text(saying("Waiting for Anya (away) and Vera."))
    await expect(boris.button("Deal now")).to_be_hidden()
    await vera.press("Play again")
    await expect(boris.result).to_contain_text(saying("Waiting for Anya (away)."))
    if policy is AS_THE_PAGE:
        await boris.press("Deal now")
        await expect(vera.cards).to_have_count(36)
    await expect(boris.button("Deal now")).to_be_hidden()
