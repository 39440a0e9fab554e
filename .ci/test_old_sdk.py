"""`.ci/compatible` runs this among the tests of the release."""

import os
import subprocess
import sys
from pathlib import Path

import kosyak_client


def test_the_sdk_is_the_releases_and_the_server_is_todays():
    assert Path(kosyak_client.__file__).is_relative_to(Path.cwd())
    # As `running_server` starts it.
    where = [sys.executable, "-P", "-c", "import kosyak_service; print(kosyak_service.__file__)"]
    assert subprocess.check_output(where, text=True).startswith(os.environ["KOSYAK_TODAY"])


def test_it_follows_a_game_in_which_todays_calls_are_made(server):
    with kosyak_client.Client(server.address) as client:
        players = ["a", "b", kosyak_client.Player(open=True)]
        table = client.create_game(players, player_ids=["leaves", "", ""])
        todays_calls = """if True:
            import sys
            from kosyak_client import Client
            with Client(sys.argv[1]) as client:
                client.host(sys.argv[2]).change_seat(1, "a newcomer")
                client.forget_player("leaves")
        """
        subprocess.check_call(
            [sys.executable, "-P", "-c", todays_calls, server.address, table.link]
        )
        # The game now has a new kind of event, a new mover, and a new cause for its abort.
        [update] = table.spectator().updates()
        assert kosyak_client.SeatResigned(1) in update.view.history
        assert update.view.result.reason is kosyak_client.EndReason.ABORTED
        assert any(entry.game.game_id == table.game_id for entry in client.results())
