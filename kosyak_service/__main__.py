"""The process behind `kosyak_service.testing`: `kosyak serve`, until standard input closes."""

import os
import signal
import threading

from kosyak_service._base.settings import Settings
from kosyak_service.commands import serve


class _SettingsOfATest(Settings):
    KEY_FORM = r"[!-~]+"


def _stop_with_the_parent(pipe: int) -> None:
    os.read(pipe, 1)
    signal.raise_signal(signal.SIGTERM)


if __name__ == "__main__":
    # On Windows, whatever touches standard input hangs while a thread is reading it, as a child's
    # start and NumPy's import do. So the pipe moves to a descriptor that nothing else knows.
    pipe, nothing = os.dup(0), os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, 0)
    os.close(nothing)
    threading.Thread(target=_stop_with_the_parent, args=[pipe], daemon=True).start()
    serve(obj=_SettingsOfATest)
