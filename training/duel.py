"""Trains the two-player search's network by self-play. See `training/README.md`."""

import argparse
import time
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from kosyak.bots.strong_play.duel import tricks
from kosyak.bots.strong_play.duel.tricks import Choices, Rows, Weighed
from kosyak.bots.strong_play.duel.value import PATTERNS, TABLES, log_odds
from kosyak.engine import Rank, pack
from training.options import require_every_option

ROW_WIDTH, WIDTHS = 32, (64, 32, 32)
HALF_PATTERNS = int(PATTERNS**0.5)
GAMES, BATCH, REMEMBERED = 1024, 2048, 200_000
_DECK = np.array([card.rank - Rank.TWO for card in pack(2)])

Weights = dict[str, torch.Tensor]


def new_weights() -> Weights:
    def matrix(inputs: int, outputs: int) -> torch.Tensor:
        return torch.randn(inputs, outputs) / inputs**0.5

    weights = {"facts": torch.randn(TABLES["facts"], ROW_WIDTH) * 0.05}
    for name in ("chains", "pairs"):
        weights[name] = torch.zeros(PATTERNS, ROW_WIDTH)
        weights[f"{name}_halves"] = torch.randn(2, HALF_PATTERNS, ROW_WIDTH) * 0.05
    weights |= {f"from_{name}": matrix(ROW_WIDTH, WIDTHS[0]) for name in TABLES}
    weights |= {f"bias{layer}": torch.zeros(width) for layer, width in enumerate(WIDTHS[1:], 1)}
    weights |= {"layer1": matrix(*WIDTHS[:2]), "layer2": matrix(*WIDTHS[1:])}
    return weights | {"out": matrix(WIDTHS[2], 2) * 0.1}


def folded(weights: Weights) -> Weights:
    """Patterns learn a share from each of their halves, so that rare ones are not left blank."""
    whole = dict(weights)
    for name in ("chains", "pairs"):
        first, second = whole.pop(f"{name}_halves")
        whole[name] = whole[name] + (first[:, None] + second).flatten(0, 1)
    return whole


class AddRows(torch.autograd.Function):
    """`embedding_bag`, whose own gradient is several times slower than this."""

    @staticmethod
    def forward(context, table: torch.Tensor, rows: np.ndarray) -> torch.Tensor:
        context.rows, context.size = rows, len(table)
        return functional.embedding_bag(torch.from_numpy(rows.T.copy()), table, mode="sum")

    @staticmethod
    def backward(context, gradient: torch.Tensor) -> tuple[torch.Tensor, None]:
        rows = context.rows.ravel()
        users = torch.from_numpy(rows.astype(np.int16).argsort(kind="stable") % len(gradient))
        uses = np.bincount(rows, minlength=context.size)
        starts = torch.from_numpy(uses.cumsum() - uses)
        return functional.embedding_bag(users, gradient.contiguous(), starts, mode="sum"), None


def guess(weights: Weights, positions: Rows) -> torch.Tensor:
    return log_odds(weights, positions, AddRows.apply, torch.relu_)


def deal(rng: np.random.Generator, games: int) -> Rows:
    """A few of the games have other rules, or hands of unequal size."""
    positions = np.zeros((games, tricks.COLUMNS), np.int16)
    sizes = np.where(rng.random(games) < 0.05, rng.integers(10, 45, games), len(_DECK) // 2)
    hands = rng.random((games, len(_DECK))).argsort(axis=1) >= sizes[:, None]
    np.add.at(positions, (np.arange(games)[:, None], hands * tricks.HAND + _DECK), 1)
    circles = np.where(rng.random(games) < 0.12, rng.choice([1, 1, 2, 3, 4, 8], games), 5)
    positions[:, tricks.CIRCLES] = positions[:, tricks.PASSES_LEFT] = circles
    positions[:, tricks.JOKER_OPTIONAL] = rng.random(games) < 0.25
    is_short = rng.random(games) < 0.25
    positions[:, tricks.TRICKS_LEFT] = np.where(is_short, rng.integers(3, 36, games), 1000)
    return positions


@torch.no_grad()
def look_ahead(
    weights: Weights, positions: Rows, choices: Choices, by_side: list[Choices] | None = None
) -> list[Weighed]:
    """The values one trick on: if `strong` leads, and if the opponent does."""
    numbers, played = choices.tricks()
    later = tricks.after(positions, numbers, played)
    parts = np.array_split(later, 1 + len(later) // 2000)  # to fit the processor's cache
    chances = torch.cat([guess(weights, part) for part in parts]).sigmoid().numpy()
    over, share = tricks.endings(later)
    chances[over] = share[over, None]
    after = np.zeros((2, len(positions), tricks.TRICKS), np.float32)
    after[:, numbers, played] = np.where(tricks.FOLLOWED[played], 1 - chances.T[::-1], chances.T)
    return [
        tricks.weigh(allowed, after[side], np.full(len(positions), side > 0))
        for side, allowed in enumerate(by_side or [choices] * 2)
    ]


def foreseen(rival: Weights, positions: Rows, choices: Choices) -> list[Choices]:
    """The choices if the opponent always plays what these weights like best one trick on."""
    leading, answering = look_ahead(rival, positions, choices)
    lead = np.arange(tricks.LEADS) == leading.leads.argmax(axis=1)[:, None]
    answer = np.array(tricks.ANSWERS)[:, None] == answering.answers.argmin(axis=1)[:, None]
    return [
        choices._replace(answers=answer.astype(np.float32)),
        choices._replace(leads=lead.astype(np.float32)),
    ]


def pick(rng: np.random.Generator, chances: np.ndarray, habit: np.ndarray) -> np.ndarray:
    """A move in each game: mostly one near the best, and sometimes a habitual or a random one."""
    chances = chances.clip(1e-4, 1 - 1e-4)
    style = rng.random((len(habit), 1))
    near_best = 5 * np.log(chances / (1 - chances))
    scores = np.select([style < 0.8, style < 0.95], [near_best, np.log(habit + 1e-9)], 0)
    return np.where(habit > 0, scores + rng.gumbel(size=habit.shape), -np.inf).argmax(axis=1)


def play_trick(
    rng: np.random.Generator, positions: Rows, choices: Choices, values: Weighed
) -> Rows:
    """A game that ends is replaced with a new one."""
    games = np.arange(len(positions))
    leads = pick(rng, values.leads, choices.leads)
    answers = pick(rng, 1 - values.answers[games, :, leads], choices.answers[games, :, leads])
    later = tricks.after(positions, games, tricks.TRICK[answers, leads])
    over, _ = tricks.endings(later)
    later[over] = deal(rng, over.sum())
    return later


def train(options: argparse.Namespace) -> None:
    require_every_option()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(options.seed)
    rng, weights = np.random.default_rng(options.seed), new_weights()
    if options.start:
        weights = {name: torch.zeros_like(weight) for name, weight in weights.items()}
        for name, known in np.load(options.start).items():  # a table may have grown since
            weights[name][: len(known)] = torch.tensor(known)
    rival = options.against and {
        name: torch.tensor(weight).float() for name, weight in np.load(options.against).items()
    }
    parameters = [weight.requires_grad_() for weight in weights.values()]
    optimiser = torch.optim.AdamW(parameters, betas=(0.9, 0.995), weight_decay=0.02, fused=True)
    seen = np.zeros((REMEMBERED, tricks.COLUMNS), np.int16)
    targets = np.zeros((REMEMBERED, 2), np.float32)

    positions, count, errors = deal(rng, GAMES), 0, []
    started, reported, progress = time.process_time(), 0.0, 0.0
    while progress < 1:
        whole, choices = folded(weights), Choices.at(positions)
        by_side = foreseen(rival, positions, choices) if rival else [choices] * 2
        values, side = look_ahead(whole, positions, choices, by_side), rng.integers(1 + bool(rival))
        places = np.arange(count, count := count + GAMES) % REMEMBERED
        seen[places], targets[places] = positions, np.array([v.positions for v in values]).T
        positions = play_trick(rng, positions, by_side[side], values[side])

        batch = rng.integers(min(count, REMEMBERED), size=BATCH)
        guessed, wanted = guess(whole, seen[batch]), torch.from_numpy(targets[batch])
        functional.binary_cross_entropy_with_logits(guessed, wanted).backward()
        optimiser.param_groups[0]["lr"] = float(np.interp(progress, (0, 1), options.rate))
        optimiser.step()
        optimiser.zero_grad()

        errors.append((guessed.detach().sigmoid() - wanted).square().mean())
        minutes = (time.process_time() - started) / 60
        progress = minutes / options.minutes
        if minutes > reported + 0.5 or progress >= 1:
            error = np.mean(errors) ** 0.5
            print(f"{minutes:.1f} min, {count / 1e6:.1f} M, error {error:.3f}", flush=True)
            arrays = {name: w.detach().half().numpy() for name, w in folded(weights).items()}
            np.savez_compressed(options.out, **arrays)
            reported, errors = minutes, []


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("out", type=Path, help="the .npz file to write")
    add("--start", type=Path, help="weights to go on from")
    add("--against", type=Path, help="learn to exploit these weights, in place of self-play")
    add("--minutes", type=float, default=5, help="of CPU time")
    add("--seed", type=int, default=0)
    add("--rate", type=float, nargs=2, default=(4e-3, 1e-4), metavar=("FIRST", "LAST"))
    train(parser.parse_args())
