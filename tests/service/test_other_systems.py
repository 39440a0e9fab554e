"""What another system needs of the tests' server in order to start it."""

import os
from pathlib import Path

import pytest


@pytest.mark.skipif(not Path("/proc").exists(), reason="it looks at a process's descriptors")
def test_no_thread_of_a_test_server_reads_standard_input(server):
    """On Windows that would hang its children's start."""
    assert str(Path(f"/proc/{server.pid}/fd/0").readlink()) == os.devnull
