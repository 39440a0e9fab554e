"""The process behind `kosyak_service.testing`: `kosyak serve`, until standard input closes.

Each line of input is a number of seconds to skip, and is answered with a line of output. The first
comes before the start, and is what the server had skipped before a restart.
"""

import asyncio
import os
import signal
import threading
from typing import IO, Any

from kosyak_service._base.settings import Settings
from kosyak_service.commands import serve


class _SettingsOfATest(Settings):
    KEY_FORM = r"[!-~]+"


def _run(**options: Any) -> None:
    # Imported late, as in `serve`.
    from kosyak_service._process.server import run
    from kosyak_service._process.skipping_clock import SkippingClock

    def obey(orders: IO[bytes]) -> None:
        try:
            for seconds in orders:
                asyncio.run_coroutine_threadsafe(clock.advance(float(seconds)), clock.loop).result()
                os.write(1, b"\n")
        finally:
            signal.raise_signal(signal.SIGTERM)

    # On Windows, whatever touches standard input hangs while a thread is reading it, as a child's
    # start and NumPy's import do. So the pipe moves to a descriptor that nothing else knows.
    orders, nothing = os.fdopen(os.dup(0), "rb", buffering=0), os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, 0)
    os.close(nothing)
    clock = SkippingClock()
    clock.skip(float(orders.readline()))
    threading.Thread(target=obey, args=[orders], daemon=True).start()
    run(_SettingsOfATest(**options), clock)


if __name__ == "__main__":
    serve(obj=_run)
