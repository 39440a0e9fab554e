"""One built-in bot against a table of another, at each size: `python -m benchmarks.strength`."""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

EARLIER = "earlier.bots:strong"
LEAST_WIN_RATE = {"greedy": {2: 0.92, 3: 0.58, 4: 0.45, 5: 0.30}}
MOST_CPU_MS = {2: 20, 3: 2, 4: 2, 5: 2}


def copy_bots(checkout: Path, folder: Path) -> None:
    """Renames another version's bots, so that they can be imported beside this one's."""
    shutil.copytree(checkout / "kosyak", folder / "earlier")
    for file in folder.rglob("*.py"):
        text = re.sub(r"\bkosyak\.(bots|internal)", r"earlier.\1", file.read_text("utf-8"))
        file.write_text(text, "utf-8")


def measure(bot: str, against: str, tables: list[int], more: list[str], folder: str) -> int:
    print(f"| players | games | `{bot}` wins | 95% interval | CPU a move |\n|---|---|---|---|---|")
    paths = os.pathsep.join(filter(None, [folder, os.environ.get("PYTHONPATH")]))
    targets, short = LEAST_WIN_RATE.get(against) if bot == "strong" else None, []
    for players in tables:
        command = [sys.executable, "-m", "kosyak_cli", "arena", bot, *[against] * (players - 1)]
        command += ["--json", "--games", "2000", "--seed", "benchmark", *more]
        arena = subprocess.run(
            command, stdout=subprocess.PIPE, env={**os.environ, "PYTHONPATH": paths}, check=False
        )
        if arena.returncode:
            return arena.returncode
        results = json.loads(arena.stdout)
        ours = results["bots"][0]
        wins, (low, high), cpu = ours["win_rate"], ours["interval"], ours["cpu_ms_per_move"]
        row = f"{results['games']:,} | {wins:.1%} | {low:.1%} to {high:.1%} | {cpu:.2f} ms"
        print(f"| {players} | {row} |", flush=True)
        if results["forfeits"]:
            print("A bot forfeited a game, so this row measures nothing.", file=sys.stderr)
            return 1
        if targets and (wins < targets[players] or cpu > MOST_CPU_MS[players]):
            short.append(players)
    if short:
        print(f"Short of the target with {short} players.", file=sys.stderr)
    return int(bool(short))


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Other options, such as --jobs, go to `kosyak arena`."
    )
    parser.add_argument("--players", type=int, nargs="+", default=MOST_CPU_MS, choices=range(2, 6))
    parser.add_argument("--bot", default="strong", help="the bot to measure")
    parser.add_argument("--against", help="the bot in the other seats; greedy if left out")
    parser.add_argument(
        "--earlier",
        type=Path,
        metavar="CHECKOUT",
        help=f"another version. Its strong is the opponent, unless you name it: {EARLIER}",
    )
    options, more = parser.parse_known_args()
    if options.earlier and not (options.earlier / "kosyak" / "bots").is_dir():
        parser.error(f"{options.earlier} is not a checkout of Kosyak")
    with tempfile.TemporaryDirectory() as folder:
        if options.earlier:
            copy_bots(options.earlier, Path(folder))
        against = options.against or (EARLIER if options.earlier else "greedy")
        return measure(options.bot, against, options.players, more, folder)


if __name__ == "__main__":
    sys.exit(main())
