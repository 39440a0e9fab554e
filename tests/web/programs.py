"""Runs the programs that play through the HTTP transport."""

import asyncio
import fcntl
import shutil
import subprocess
from pathlib import Path

from tests.harness.tools import require

ROOT = Path(__file__).parents[2]
JS = ROOT / "tests/web/js"


def npm_install(folder):
    """Once for each version of the lock file, and one worker at a time."""
    wanted, installed = folder / "package-lock.json", folder / "node_modules/.installed"
    with wanted.open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not installed.exists() or installed.read_text() != lock.read():
            command = [require("npm"), "ci", "--no-audit", "--no-fund", "--ignore-scripts"]
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
            shutil.copy(wanted, installed)
    return folder


async def run(program, *arguments, **options):
    return await asyncio.to_thread(
        subprocess.run,
        [require(program), *arguments],
        capture_output=True,
        encoding="utf-8",
        timeout=240,
        **options,
    )
