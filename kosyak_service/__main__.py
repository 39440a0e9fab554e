"""The process behind `kosyak_service.testing`: `kosyak serve`, until standard input closes."""

import os
import signal
import threading

from kosyak_service.commands import serve


def _stop_with_the_parent() -> None:
    os.read(0, 1)
    signal.raise_signal(signal.SIGTERM)


if __name__ == "__main__":
    threading.Thread(target=_stop_with_the_parent, daemon=True).start()
    serve()
