"""Trains `strong`'s network by proximal policy optimisation. See `training/README.md`."""

import argparse
import time
from pathlib import Path

import numpy as np
import torch

from kosyak.internal.strong.features import RANK_FEATURES, TABLE_FEATURES, Positions, features
from kosyak.internal.strong.network import BLOCKS, NEIGHBOURS, evaluate
from training import simulator
from training.deals import new_games, outcomes
from training.options import require_every_option

RANK_WIDTH, TABLE_WIDTH = 32, 64
CHUNK = 512  # positions at a time: more would not fit the processor's cache
CLIP = 0.25
_NEIGHBOURS = torch.from_numpy(NEIGHBOURS)

Weights = dict[str, torch.Tensor]


def new_weights() -> Weights:
    def matrix(inputs: int, outputs: int, gain: float) -> torch.Tensor:
        return torch.randn(inputs, outputs) * gain / inputs**0.5

    weights = {
        "table": matrix(TABLE_FEATURES, TABLE_WIDTH, 1),
        "table_bias": torch.zeros(TABLE_WIDTH),
        "rank": matrix(RANK_FEATURES, RANK_WIDTH, 1.4),
        "table_to_rank": matrix(TABLE_WIDTH, RANK_WIDTH, 0.5),
        "summary": matrix(TABLE_WIDTH, TABLE_WIDTH, 0.7),
        "summary_out": matrix(TABLE_WIDTH, 2, 0.05),
        "plays": matrix(RANK_WIDTH, 2, 0.05),
    }
    for block in range(BLOCKS):
        weights |= {
            f"own{block}": matrix(RANK_WIDTH, RANK_WIDTH, 0.5),
            f"beside{block}": matrix(RANK_WIDTH, RANK_WIDTH, 0.3),
            f"spread{block}": matrix(TABLE_WIDTH, RANK_WIDTH, 0.3),
            f"rank_bias{block}": torch.zeros(RANK_WIDTH),
            f"pool{block}": matrix(RANK_WIDTH, TABLE_WIDTH, 0.5),
            f"table{block}": matrix(TABLE_WIDTH, TABLE_WIDTH, 0.5),
            f"bias{block}": torch.zeros(TABLE_WIDTH),
        }
    return weights


class Muon(torch.optim.Muon):
    """PyTorch's Muon in 32 bits: its 16-bit products are very slow on most processors."""

    @torch.no_grad()
    def step(self) -> None:
        (group,) = self.param_groups
        a, b, c = group["ns_coefficients"]
        for weight in group["params"]:
            average = self.state[weight].setdefault("average", torch.zeros_like(weight))
            average.lerp_(weight.grad, 1 - group["momentum"])
            update = weight.grad.lerp(average, group["momentum"])
            tall = len(update) > len(update.T)
            update = (update.T if tall else update) / (update.norm() + 1e-12)
            for _ in range(group["ns_steps"]):
                gram = update @ update.T
                polynomial = torch.addmm(gram, gram, gram, beta=b, alpha=c)
                update = torch.addmm(update, polynomial, update, beta=a)
            weight.mul_(1 - group["lr"] * group["weight_decay"])
            scale = 0.2 * max(weight.shape) ** 0.5  # as large a step as Adam's
            weight.sub_(update.T if tall else update, alpha=group["lr"] * scale)


def policy(weights: Weights, by_rank, table, legal) -> tuple[torch.Tensor, torch.Tensor]:
    """The log of each action's chance, and the position's value."""
    plays, passing, value = evaluate(weights, by_rank, table, torch.relu_, _NEIGHBOURS)
    scores = torch.cat([plays.permute(1, 2, 0).flatten(1), passing[:, None]], dim=1)
    return scores.masked_fill(~legal, -1e4).log_softmax(dim=1), value


@torch.no_grad()
def play_out(weights: Weights, games: simulator.Games) -> list[tuple]:
    """Plays the games to their end, and returns the learner's choices, step by step."""
    live, steps = np.arange(len(games.over)), []
    simulator.step(games, live, np.full(len(live), -1))
    while len(live := live[~games.over[live]]):
        at = Positions(*(field[live] for field in games.at))
        inputs = [torch.from_numpy(array) for array in (*features(at), games.legal[live])]
        log_chances, values = policy(weights, *inputs)
        actions = (log_chances - (-torch.rand_like(log_chances).log()).log()).masked_fill(
            ~inputs[2], -torch.inf
        )
        actions = actions.argmax(dim=1, keepdim=True)
        steps.append((live, at.seat, values, *inputs, actions, log_chances.gather(1, actions)))
        simulator.step(games, live, actions[:, 0].numpy())
    return steps


def returns(steps: list[tuple], rewards: np.ndarray, trace: float) -> torch.Tensor:
    """TD(λ) targets, worked out backwards along each seat's own choices."""
    later, targets = rewards.astype(np.float32), []
    for live, seats, values, *_ in reversed(steps):
        targets.append(later[live, seats])
        later[live, seats] = trace * targets[-1] + (1 - trace) * values.numpy()
    return torch.from_numpy(np.concatenate(targets[::-1]))


def improve(weights: Weights, optimisers, steps, rewards, options, entropy_bonus: float) -> str:
    """One pass over the positions just played."""
    _, _, values, by_rank, *rest = zip(*steps, strict=True)
    by_rank = torch.cat(by_rank, dim=1)
    table, legal, actions, old_log_chances = map(torch.cat, rest)
    targets = returns(steps, rewards, options.value_trace)
    advantages = returns(steps, rewards, options.trace) - torch.cat(values)
    spread = advantages.std()
    advantages = (advantages - advantages.mean()) / spread
    for batch in torch.randperm(len(table)).tensor_split(max(1, len(table) // options.batch)):
        for part in batch.tensor_split(max(1, len(batch) // CHUNK)):
            log_chances, value = policy(
                weights, by_rank.index_select(1, part), table[part], legal[part]
            )
            ratio = (log_chances.gather(1, actions[part]) - old_log_chances[part]).exp()[:, 0]
            gain = torch.minimum(
                ratio * advantages[part], ratio.clamp(1 - CLIP, 1 + CLIP) * advantages[part]
            )
            entropy = -(log_chances.exp() * log_chances).sum(dim=1)
            error = (value - targets[part]).square()
            loss = options.value_weight * error / spread - gain - entropy_bonus * entropy
            (loss.sum() / len(batch)).backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 2)
        for optimiser in optimisers:
            optimiser.step()
            optimiser.zero_grad()
    return f"entropy {entropy.mean():.2f} spread {spread:.3f} drift {ratio.std():.2f}"


def train(options: argparse.Namespace) -> None:
    require_every_option()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(options.seed)
    simulator.seed(options.seed)
    rng = np.random.default_rng(options.seed)
    weights = new_weights()
    if options.start:
        weights = {name: torch.tensor(w).float() for name, w in np.load(options.start).items()}
    inner = [w.requires_grad_() for w in weights.values() if w.ndim == 2 and w.shape[1] > 2]
    outer = [w.requires_grad_() for w in weights.values() if w.ndim == 1 or w.shape[1] == 2]
    optimisers = [Muon(inner, momentum=0.9, weight_decay=0.01), torch.optim.Adam(outer)]

    started, reported, positions, wins = time.monotonic(), 0.0, 0, []
    progress = 0.0
    while progress < 1:
        rate, entropy_bonus, margin_bonus = (
            np.interp(progress, (0, 1), ends)
            for ends in (options.rate, options.entropy_bonus, options.margin_bonus)
        )
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = float(rate)
        games = new_games(rng, rng.choice(options.players, options.games), options.variety)
        steps = play_out(weights, games)
        won, margin = outcomes(games)
        rewards = won + margin_bonus * np.tanh(margin / 8)
        health = improve(weights, optimisers, steps, rewards, options, float(entropy_bonus))

        positions += sum(len(step[0]) for step in steps)
        against_greedy = (games.kinds[:, 1:] == simulator.GREEDY).all(axis=1)
        wins.append(np.stack([games.at.players, won[:, 0]])[:, against_greedy])
        minutes = (time.monotonic() - started) / 60
        progress = minutes / options.minutes
        if minutes > reported + 0.5 or progress >= 1:
            players, shares = np.concatenate(wins, axis=1)
            rates = " ".join(
                f"{n}: {shares[players == n].mean():.1%}" for n in sorted(set(options.players))
            )
            print(f"{minutes:.1f} min, {positions / 1e6:.1f} M, wins {rates}, {health}", flush=True)
            arrays = {name: w.detach().numpy().astype(np.float16) for name, w in weights.items()}
            np.savez_compressed(options.out, **arrays)
            reported, wins = minutes, []


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    schedule = {"type": float, "nargs": 2, "metavar": ("FIRST", "LAST")}
    add("out", type=Path, help="the .npz file to write")
    add("--start", type=Path, help="weights to go on from")
    add("--players", type=int, nargs="+", default=[2, 3, 4, 5], choices=range(2, 6))
    add("--minutes", type=float, default=10)
    add("--seed", type=int, default=0)
    add("--games", type=int, default=768, help="games between two passes of learning")
    add("--batch", type=int, default=2048, help="positions in a step of learning")
    add("--variety", type=float, default=0.12, help="share of games with other opponents")
    add("--trace", type=float, default=0.6, help="λ of the advantages")
    add("--value-trace", type=float, default=0.8, help="λ of the value targets")
    add("--value-weight", type=float, default=1.0)
    add("--rate", default=(3e-3, 1e-4), help="learning rate", **schedule)
    add("--entropy-bonus", default=(0.03, 0.005), **schedule)
    add("--margin-bonus", default=(0.5, 0.1), help="reward for a lead in cards", **schedule)
    return parser.parse_args()


if __name__ == "__main__":
    train(parse_options())
