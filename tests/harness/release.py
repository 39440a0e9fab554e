"""Servers of the first release, whose stores have format 1."""

import os
import subprocess
from pathlib import Path
from unittest.mock import patch

from kosyak_service.testing import RunningServer
from tests.harness.api import API_KEY
from tests.harness.tools import require

_COMMIT = "4cd1155"  # 0.1.0


class FirstRelease:
    def __init__(self, folder):
        self._folder = folder
        archive = subprocess.run(
            [require("git"), "archive", _COMMIT], cwd=Path(__file__).parents[2], capture_output=True
        )
        assert archive.returncode == 0, f"this clone lacks {_COMMIT}: fetch the whole history"
        subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)

    def serve(self, store, *flags):
        with patch.dict(os.environ, PYTHONPATH=str(self._folder)):
            return RunningServer("--store", store, "--api-key", API_KEY, *flags)
