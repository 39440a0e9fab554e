"""How long the `kosyak` command keeps a person waiting, in milliseconds."""

import asyncio
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.servers import scratch_folder

_RECORD = Path(__file__).parents[1] / "tests/data/record-v1.json"
_KOSYAK = "-c", "from kosyak_cli.main import main; main()"  # As the installed script does.


async def bare_python() -> float:
    return await _python("-c", "pass")


async def kosyak(*arguments: str) -> float:
    return await _python(*_KOSYAK, *arguments)


async def verify(files: int) -> float:
    """For each file, when one command is given them all."""
    with scratch_folder() as folder:
        copies = [shutil.copy(_RECORD, folder / f"{number}.json") for number in range(files)]
        return await kosyak("verify", *map(str, copies)) / files


async def _python(*arguments: str) -> float:
    # An installed package has its bytecode, so it must not be compiled anew in every sample.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    began = time.perf_counter()
    process = await asyncio.create_subprocess_exec(
        sys.executable, *arguments, stdout=subprocess.DEVNULL, env=environment
    )
    if await process.wait():
        raise SystemExit("the command under measurement failed")
    return (time.perf_counter() - began) * 1000
