"""Settings as people really give them, and other systems' habits."""

import os
import resource
from pathlib import Path

import pytest

from kosyak_service._transports.ports import raise_file_limit


def test_the_file_limit_is_raised_where_an_infinite_one_is_refused(monkeypatch):
    limits = [256, resource.RLIM_INFINITY]

    def as_on_macos(_, wanted):
        if not 0 <= wanted[0] <= 24_576:
            raise ValueError("current limit exceeds maximum limit")
        limits[:] = wanted

    monkeypatch.setattr(resource, "getrlimit", lambda _: tuple(limits))
    monkeypatch.setattr(resource, "setrlimit", as_on_macos)
    raise_file_limit()
    assert limits[0] == 24_576


@pytest.mark.skipif(not Path("/proc").exists(), reason="it looks at a process's descriptors")
def test_no_thread_of_a_test_server_reads_standard_input(server):
    """On Windows that would hang its children's start."""
    assert str(Path(f"/proc/{server.pid}/fd/0").readlink()) == os.devnull
