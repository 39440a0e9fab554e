import os
import subprocess
import termios
import time
from contextlib import contextmanager
from types import SimpleNamespace

from kosyak_client import Bot
from tests.cli.running import KOSYAK, Conversation

LEFT, UP, HOME, DELETE = "\x1b[D", "\x1b[A", "\x1bOH", "\x1b[3~"


@contextmanager
def on_a_terminal(*args):
    keyboard, terminal = os.openpty()
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": "1", "PYTHONIOENCODING": "utf-8"}
    streams = {"stdin": terminal, "stdout": terminal, "stderr": subprocess.PIPE}
    with (
        subprocess.Popen([*KOSYAK, *args], env=environment, **streams) as process,
        os.fdopen(keyboard, "rb", 0) as screen,
        os.fdopen(terminal, "rb", 0),
    ):

        def is_editing():
            return not termios.tcgetattr(terminal)[3] & termios.ICANON

        def answer(prompt, keys):
            talk.expect(prompt)
            while not is_editing():
                time.sleep(0.01)
            talk.type(keys)

        talk = Conversation(SimpleNamespace(stdout=screen, stderr=process.stderr), keyboard)
        try:
            yield talk, answer
            assert (process.wait(), process.stderr.read()) == (0, b"")
            assert not is_editing()
        finally:
            process.kill()


def test_arrows_and_history_work_at_the_prompt(client):
    table = client.create_game(["Аня", Bot("greedy")], hands=["10S 10H KD", "5C"], dealer=1)
    with on_a_terminal("play", table.seat(0).link) as (talk, answer):
        answer("Your move", f"x0ж\x7f{HOME}{DELETE}1\n")
        talk.expect("KOSYAK!")
        answer("Your move", f"{UP}\n")
        talk.expect("KOSYAK!")
        answer("Your move", f"wrong words\x17\x17d{LEFT}k\n")
        talk.expect("You won.")
        answer("Play again?", "\x04")


def test_the_clock_drops_a_half_typed_line_and_the_terminal_is_restored(client):
    table = client.create_game(["Аня", "Боря"], hands=["7S", "QC"], dealer=1, turn_timeout=1)
    with on_a_terminal("play", table.seat(0).link) as (talk, answer):
        answer("Your move", "half")
        talk.expect("half")
        table.start_clock()
        answer("Play again?", "y\n")
        answer("Commitment", "\x15quit\n")
