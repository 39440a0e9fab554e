"""Gives a server process a false system clock, with libfaketime."""

import os
from pathlib import Path

import pytest

from kosyak_service.testing import RunningServer


class ServerWithFalseClock(RunningServer):
    def __init__(self, folder, *flags, seconds=0):
        self._file = Path(folder, f"faketime-{id(self)}")
        self.set_system_clock(seconds)
        super().__init__(*flags)

    def set_system_clock(self, seconds):
        """That far from the true time, within a second."""
        self._file.with_suffix(".new").write_text(f"{seconds:+}\n")
        self._file.with_suffix(".new").replace(self._file)

    def _environment(self):
        return super()._environment() | {
            "LD_PRELOAD": _library(),
            "FAKETIME_TIMESTAMP_FILE": str(self._file),
            "FAKETIME_CACHE_DURATION": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "FAKETIME_FORCE_MONOTONIC_FIX": "0",
            "NO_FAKE_STAT": "1",
        }


def _library():
    for found in Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"):
        return str(found)
    return (pytest.fail if os.getenv("CI") else pytest.skip)("libfaketime is not installed")
