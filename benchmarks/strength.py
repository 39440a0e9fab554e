"""One `strong` against a table of `greedy`, at each table size: `python -m benchmarks.strength`."""

import argparse
import json
import subprocess
import sys

LEAST_WIN_RATE = {2: 0.92, 3: 0.58, 4: 0.45, 5: 0.30}
MOST_CPU_MS = 50


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Other options, such as --jobs, go to `kosyak arena`."
    )
    parser.add_argument(
        "--players", type=int, nargs="+", default=LEAST_WIN_RATE, choices=range(2, 6)
    )
    parser.add_argument("--against", default="greedy", help="the bot in the other seats")
    options, arena_options = parser.parse_known_args()
    print("| players | games | `strong` wins | 95% interval | CPU a move |\n|---|---|---|---|---|")
    short = []
    for players in options.players:
        command = [sys.executable, "-m", "kosyak_cli", "arena", "strong"]
        command += [options.against] * (players - 1)
        command += ["--json", "--games", "2000", "--seed", "benchmark", *arena_options]
        arena = subprocess.run(command, stdout=subprocess.PIPE, check=False)
        if arena.returncode:
            return arena.returncode
        results = json.loads(arena.stdout)
        strong = results["bots"][0]
        wins, (low, high), cpu = strong["win_rate"], strong["interval"], strong["cpu_ms_per_move"]
        row = f"{results['games']:,} | {wins:.1%} | {low:.1%} to {high:.1%} | {cpu:.2f} ms"
        print(f"| {players} | {row} |", flush=True)
        if wins < LEAST_WIN_RATE[players] or cpu > MOST_CPU_MS or strong["forfeits"]:
            short.append(players)
    if short and options.against == "greedy":
        print(f"Short of the target with {short} players.", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
