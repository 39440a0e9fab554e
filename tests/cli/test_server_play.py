import asyncio
import re
import signal

import pytest

from kosyak.records import Record
from kosyak_client import Bot, Client, Player, Rules
from kosyak_service.testing import running_server
from tests.cli.running import at_a_keyboard, error_of, kosyak
from tests.harness.proxy import Proxy


def table_for(client, mine, theirs, opponent=None, me="Аня", **options):
    """Seat 0 leads."""
    players = [me, opponent or Bot("greedy")]
    return client.create_game(players, hands=[mine, theirs], dealer=1, **options)


def test_a_game_from_a_seat_link(client, tmp_path):
    table = table_for(client, "7S AH JOKER", "QC")
    file = tmp_path / "game.json"
    run = kosyak("play", table.seat(0).link, "--record", file, input="8\nТ\nджокер 4\n7♠\n")
    assert run.exit_code == 0
    assert "You hold no 8." in run.stdout and "KOSYAK! took A♥" in run.stdout
    assert "You won." in run.stdout
    moves = [made.move for made in Record.from_json(file.read_bytes()).moves]
    assert moves == ["AH", "pass", "JOKER=4", "pass", "7S"]


def test_a_deadlock_is_announced_two_circles_ahead(client):
    table = table_for(client, "7S 7H 7D 7C", "QC", rules=Rules(deadlock_circles=3))
    run = kosyak("play", env={"KOSYAK_SEAT": table.seat(0).link}, input="7\n7\n7\n")
    first, second, third, end = run.stdout.split("Your move")
    assert "Deadlock" not in first
    assert "Deadlock in 4 turns" in second and "Deadlock in 2 turns" in third
    assert "Game over: a deadlock" in end


def test_an_invitation_works_once_and_gives_a_link_to_come_back_with(client):
    table = table_for(client, "7S", "QC", me=Player(open=True))
    invitation = table.invitation(0).link
    left = kosyak("play", invitation, "--name", "Вера", input="")
    assert left.exit_code == 0 and table.view().players[0].name == "Вера"
    assert "(BAD_TOKEN)" in error_of(kosyak("play", invitation))
    link = re.search("kosyak play '(.*)'", left.stdout)[1]
    assert "You won." in kosyak("play", link, input="\n").stdout


def test_playing_again_and_an_old_link_both_lead_to_the_next_game(client):
    table = table_for(client, "7S", "QC")
    run = kosyak("play", table.seat(0).link, input="7\ny\n")
    commitment = table.next_game().view().commitment
    assert commitment in run.stdout
    back = kosyak("play", table.seat(0).link, input="resign\n")
    assert commitment in back.stdout and "Wins: You: 1 · greedy: 1" in back.stdout


def test_the_clock_moves_for_a_player_who_is_still_typing(client):
    table = table_for(client, "7S", "QC", turn_timeout=1)
    with at_a_keyboard("play", table.seat(0).link) as terminal:
        assert "(out of time: the clock moved)" in terminal.expect("Nobody won.")
        terminal.expect("Play again?")
        terminal.type("n\n")
        assert terminal.ending() == (0, "")


@pytest.mark.slow
async def test_a_move_that_comes_too_late_is_not_made_on_another_turn(client, cli_server):
    table = table_for(client, "7S 9S JS", "2C", "Boris")
    async with Proxy(cli_server.address.rpartition(":")[2]) as proxy:
        link = table.seat(0).link.replace(cli_server.address, f"127.0.0.1:{proxy.ports[0]}")
        with at_a_keyboard("play", link) as terminal:
            await asyncio.to_thread(terminal.expect, "Your move")
            terminal.type("9s\n")
            await proxy.hold(table.game_id.encode())
            table.seat(0).play("7S", turn=1)
            table.seat(1).play("pass", turn=2)
            proxy.thaw()
            await asyncio.to_thread(terminal.expect, "Too late")
    table.abort()
    assert table.view().result.hands[0] == ("9S", "JS")


def test_out_of_turn_a_move_is_refused_and_ctrl_c_keeps_the_seat(client):
    table = table_for(client, "7S 9S", "8C 2C", "Boris")
    with at_a_keyboard("play", table.seat(1).link) as terminal:
        terminal.expect("Аня to move.")
        terminal.type("8\n")
        terminal.expect("It is not your turn.")
        table.seat(0).play("7S", turn=1)
        terminal.expect("Your move [Enter: 8♣]>")
        terminal.process.send_signal(signal.SIGINT)
        terminal.expect("brings you back")
        assert terminal.ending() == (0, "")
    assert (table.view().turn, table.view().resigned) == (2, frozenset())


def test_a_resumed_wait_is_told_and_the_countdown_includes_the_time_bank(client):
    table = table_for(client, "7S 9S", "8C", "Boris", turn_timeout=10, time_bank=5 * 3600)
    table.stop_clock()
    table.start_clock()
    table.start_clock(without_latecomers=True)
    shown = kosyak("play", table.seat(0).link, input="quit\n").stdout
    assert "The wait for latecomers goes on." in shown
    assert re.search(r"Your move \([45]:\d\d:\d\d left\)", shown)


def test_a_replaced_token_ends_the_sitting_with_one_line(client):
    table = table_for(client, "7S 9S", "8C")
    with at_a_keyboard("play", table.seat(0).link) as terminal:
        terminal.expect("Your move")
        table.replace_token(0)
        status, errors = terminal.ending()
    assert status == 1 and re.fullmatch(r"Error: .*\(BAD_TOKEN\)\n", errors)


def test_a_spectator_is_sent_to_watch(client):
    link = table_for(client, "7S", "8C").spectator().link
    assert "kosyak watch" in error_of(kosyak("play", link))


@pytest.mark.parametrize("command", ["play", "watch"])
def test_a_damaged_link_is_not_echoed(command):
    line = error_of(kosyak(command, "kosyak://localhost/secret"))
    assert "not a whole Kosyak link" in line and "secret" not in line


def test_watch_follows_a_live_game_and_shows_no_hand_before_its_end(client):
    table = table_for(client, "7S 9S", "8C KD", "[bold]B[/x]")
    with at_a_keyboard("watch", table.seat(1).link) as terminal:
        shown = terminal.expect("[bold]B[/x] dealt.")
        table.seat(0).play("7S", turn=1)
        shown += terminal.expect("7♠")
        table.replace_token(0)
        shown += terminal.expect("may have seen that hand")
        table.abort()
        shown += terminal.expect("Game over: it was aborted.")
        assert "K♦" not in shown and "K♦" in terminal.expect("Nobody won.")
        assert terminal.ending() == (0, "")


def test_watch_reports_an_outage_and_carries_on_after_it(new_store):
    with running_server("--store", new_store("sqlite")) as server, Client(server.address) as client:
        table = table_for(client, "7S", "8C")
        with at_a_keyboard("watch", table.spectator().link) as terminal:
            terminal.expect("dealt.")
            server.kill()
            lost = terminal.process.stderr.readline().decode()
            assert lost == f"lost the server at {server.address}; trying again\n"
            server.restart()
            table.seat(0).play("7S", turn=1)
            assert "dealt." not in terminal.expect("Аня won.")
            assert terminal.ending() == (0, f"the server at {server.address} answers again\n")
