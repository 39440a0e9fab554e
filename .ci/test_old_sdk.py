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
