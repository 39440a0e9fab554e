"""Trains a policy on several cores: each round's runs start from the mean of the round before."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

SCHEDULES = {
    "--rate": (1.3e-3, 2e-5),
    "--entropy-bonus": (0.045, 0.008),
    "--margin-bonus": (0.4, 0.15),
}
"""Each setting of `train.py` goes from its first value to its last over all the rounds."""


def average(paths: list[Path], out: Path) -> None:
    runs = [dict(np.load(path)) for path in paths]
    means = {name: np.mean([run[name] for run in runs], axis=0) for name in runs[0]}
    np.savez_compressed(out, **means)


def train(options: argparse.Namespace, passed_on: list[str], scratch: Path) -> None:
    mean = Path(shutil.copy(options.start, scratch / "mean.npz"))
    outs = [scratch / f"{core}.npz" for core in range(options.cores)]
    for number in range(options.rounds):
        settings = ["--start", mean, *passed_on]
        for flag, ends in SCHEDULES.items():
            settings += [flag, *np.interp((number, number + 1), (0, options.rounds), ends)]
        runs = [
            subprocess.Popen(
                [
                    sys.executable,
                    "-m",
                    "training.train",
                    *map(str, [out, "--seed", seed, *settings]),
                ]
            )
            for seed, out in enumerate(outs, start=number * options.cores)
        ]
        if {run.wait() for run in runs} != {0}:
            sys.exit(f"A run of round {number + 1} failed.")
        average(outs, mean)
        shutil.copy(mean, options.out)
        print(f"Round {number + 1} of {options.rounds} is in {options.out}.", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Other options go to train.py.", allow_abbrev=False
    )
    parser.add_argument("start", type=Path, help="the weights to go on from")
    parser.add_argument("out", type=Path, help="the .npz file to write after each round")
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--cores", type=int, default=2)
    with tempfile.TemporaryDirectory() as folder:
        train(*parser.parse_known_args(), Path(folder))
