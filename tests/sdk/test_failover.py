import asyncio
import threading

import pytest

from kosyak_client import BadCursor, Client
from kosyak_service.testing import running_server
from tests.cli.running import at_a_keyboard
from tests.sdk.standby import Standby

HANDS = ["2C 7S KH", "3S 8S KD"]


@pytest.fixture
def lossy(new_store):
    """A table of which seat 1 leads, and a standby that has none of its moves."""
    store = new_store("sqlite")
    with running_server("--store", store) as server, Client(server.address) as client:
        table = client.create_game(["a", "b"], hands=HANDS, dealer=0)
        yield server, table, Standby(server, store)


@pytest.mark.parametrize("has_regrown", [False, True])
async def test_a_bot_answers_afresh_and_updates_raise(connect, lossy, has_regrown):
    server, table, standby = lossy
    client, opponent = connect(server.address), table.seat(1)
    opponent.play("3S", turn=1)
    updates = client.spectator(table.link).updates()
    await anext(updates)
    waiting = asyncio.ensure_future(client.spectator(table.link).wait())
    piles, asked = [], threading.Event()

    def bot(view):
        piles.append((view.turn, [event.move for event in view.history[1:2]]))
        asked.set()
        return view.legal_moves[0]

    running = asyncio.ensure_future(client.seat(table.seat(0).link).run(bot))
    await asyncio.to_thread(asked.wait)
    while (await anext(updates)).view.turn < 4:
        pass

    def lead_another_card(other):
        other.seat(opponent.link).play("8S", turn=1)
        for _ in range(3):  # Events enough to reach the sequence that the clients have.
            other.host(table.link).replace_token(1)

    asked.clear()
    await asyncio.to_thread(standby.take_over, lead_another_card if has_regrown else None)
    with pytest.raises(BadCursor):
        await anext(updates)
    if not has_regrown:
        await asyncio.to_thread(opponent.play, "8S", turn=1)
    await asyncio.to_thread(asked.wait)
    await asyncio.to_thread(table.abort)
    assert await running == await waiting
    assert piles[0] == (2, ["3S"]) and (2, ["8S"]) in piles


def test_a_seats_history_is_that_of_the_game_as_it_now_stands(lossy):
    _, table, standby = lossy
    seat = table.seat(1)
    assert seat.play("3S", turn=1).history[-1].move == "3S"
    standby.take_over(None)
    assert seat.play("8S", turn=1).history[-1].move == "8S"


@pytest.mark.slow
def test_the_terminal_tells_the_game_again_and_asks_again(lossy):
    _, table, standby = lossy
    with (
        at_a_keyboard("play", table.seat(1).link) as player,
        at_a_keyboard("watch", table.link) as watcher,
    ):
        player.expect("Your move")
        player.type("3\n")
        for terminal in (player, watcher):
            terminal.expect("led    3♠")
        standby.take_over()
        player.expect("The server lost the last moves.")
        player.expect("Your move")
        player.type("8\n")
        watcher.expect("The server lost the last moves.")
        assert "3♠" not in watcher.expect("led    8♠")
