import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from uuid import uuid4

import httpx
import pytest

from tests.harness.api import API_KEY

STRICT = {"event_hooks": {"response": [httpx.Response.raise_for_status]}}


@contextmanager
def gunicorn(server, *flags):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [sys.executable, "-m", "gunicorn", "-b", f"fd://{listener.fileno()}", *flags]
        with subprocess.Popen(
            [*command, "--timeout", "0", "--graceful-timeout", "1", "tests.sdk.web_app:app"],
            env=os.environ | {"SERVER": server.address, "KEY": API_KEY},
            pass_fds=[listener.fileno()],
        ) as process:
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            try:
                with httpx.Client(base_url=url, timeout=None, trust_env=False, **STRICT) as http:
                    yield lambda path: http.get(path).text
            finally:
                process.terminate()


@pytest.mark.parametrize(
    "flags",
    [
        "-k gevent --preload",
        pytest.param("-k gevent", marks=pytest.mark.slow),
        pytest.param("-k gthread --threads 40 --preload", marks=pytest.mark.slow),
    ],
)
def test_long_polls_hold_up_no_other_request(keyed, flags):
    """If one did, it would end empty before its game was made."""
    player = uuid4()
    with gunicorn(keyed, *flags.split()) as get, ThreadPoolExecutor(30) as threads:
        polls = threads.map(get, [f"/poll/{player}", f"/poll-alone/{player}"] * 15)
        while get("/waiting") != "30":
            time.sleep(0.05)
        assert get("/play") == get("/play-async") == "TURN_LIMIT"
        get(f"/seat/{player}")
        assert set(polls) == {"1"}
