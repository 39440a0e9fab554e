"""Asks a Python bot for one move in a process that has the keyboard, so that it can be debugged."""

import json
import pickle
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from kosyak.bots.programs import launch
from kosyak.bots.programs.catching_up import missed_views
from kosyak.bots.programs.loading import MOVE_SECONDS, BotError
from kosyak.bots.referee import move_seed
from kosyak.engine import Move, View


def ask_at_the_keyboard(
    bot: str, view: View, bot_seed: str, seconds: float = MOVE_SECONDS, *, in_pdb: bool
) -> Move | None:
    """None if the person quits. A `BotError` has the bot's traceback as its note."""
    views = [(each, move_seed(bot_seed, each.turn)) for each in (*missed_views(view, 0), view)]
    with TemporaryDirectory() as folder:
        job = {"views": views, "seconds": seconds, "pdb": in_pdb}
        (file := Path(folder, "job")).write_bytes(pickle.dumps(job))
        command, where, environment = launch.of_python(bot, "debug_host", str(file))
        code = subprocess.call(command, cwd=where, env=environment)
        try:
            answer = json.loads(Path(f"{file}.answer").read_text())
        except FileNotFoundError:
            raise BotError(f"ended its process with code {code}") from None
    if "error" in answer:
        (error := BotError(answer["error"])).add_note(answer.get("traceback", ""))
        raise error
    return Move(answer["move"]) if answer else None
