"""Trains `strong`'s network by proximal policy optimisation. See `training/README.md`."""

import argparse
import time
from pathlib import Path

import numpy as np
import torch

from kosyak.bots.strong_play.features import RANK_FEATURES, TABLE_FEATURES, Positions, features
from kosyak.bots.strong_play.network import BLOCKS, NEIGHBOURS, evaluate
from training import simulator
from training.deals import new_games, outcomes, pool
from training.options import require_every_option

RANK_WIDTH, TABLE_WIDTH = 32, 64
CHUNK = 1024  # positions at a time: more would not fit the processor's cache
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
        "worth": matrix(TABLE_WIDTH, RANK_FEATURES, 0),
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


def load_weights(path: Path) -> Weights:
    """What an older network lacks is filled with zeros, so that it plays as it did."""
    weights = {name: torch.zeros_like(weight) for name, weight in new_weights().items()}
    with np.load(path) as arrays:
        for name in weights.keys() & arrays.keys():
            weights[name][*map(slice, arrays[name].shape)] = torch.tensor(arrays[name])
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
    by_rank, table, neighbours = (
        x.to(weights["rank"].dtype) for x in (by_rank, table, _NEIGHBOURS)
    )
    plays, passing, value = evaluate(weights, by_rank, table, torch.relu_, neighbours)
    scores = torch.cat([plays.permute(1, 2, 0).flatten(1), passing[:, None]], dim=1).float()
    return scores.masked_fill(~legal, -1e4).log_softmax(dim=1), value.float()


def ask(weights: Weights, games: simulator.Games, numbers: np.ndarray) -> tuple:
    """The network's inputs in these games, the log of each action's chance, and the values."""
    at = Positions(*(field[numbers] for field in games.at))
    inputs = [torch.from_numpy(array) for array in (*features(at), games.legal[numbers])]
    return inputs, *policy(weights, *inputs)


@torch.no_grad()
def play_out(weights: Weights, rival: Weights, games: simulator.Games, noise=1.0) -> list[tuple]:
    """Plays the games to their end, and returns the learner's choices, step by step.

    With a `noise` of 1 the learner draws moves by their chances, and with 0 it takes the likeliest.
    """
    live, steps = np.arange(len(games.over)), []
    simulator.step(games, live, np.full(len(live), -1))
    while len(live := live[~games.over[live]]):
        is_rival = games.kinds[live, games.at.seat[live]] == simulator.RIVAL
        # Only the larger group moves, so that the batches stay large.
        if is_rival.mean() > 0.5:
            moving = live[is_rival]
            actions = ask(rival, games, moving)[1].argmax(dim=1, keepdim=True)
        else:
            moving = live[~is_rival]
            inputs, log_chances, values = ask(weights, games, moving)
            luck = -(-torch.rand_like(log_chances).clamp(min=1e-9).log()).log()
            scores = (log_chances + noise * luck).masked_fill(~inputs[2], -torch.inf)
            actions = scores.argmax(dim=1, keepdim=True)
            seats, chosen = games.at.seat[moving], log_chances.gather(1, actions)
            steps.append((moving, seats, values, *inputs, actions, chosen))
        simulator.step(games, moving, actions[:, 0].numpy())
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
    # Every part has the same size, since PyTorch compiles its 16-bit products for each shape.
    order = torch.randperm(len(table))[len(table) % CHUNK :].view(-1, CHUNK)
    for batch in order.tensor_split(max(1, len(table) // options.batch)):
        fast = {n: w.detach().to(options.precision).requires_grad_() for n, w in weights.items()}
        for part in batch:
            log_chances, value = policy(
                fast, by_rank.index_select(1, part), table[part], legal[part]
            )
            ratio = (log_chances.gather(1, actions[part]) - old_log_chances[part]).exp()[:, 0]
            gain = torch.minimum(
                ratio * advantages[part], ratio.clamp(1 - CLIP, 1 + CLIP) * advantages[part]
            )
            entropy = -(log_chances.exp() * log_chances).sum(dim=1)
            error = (value - targets[part]).square()
            loss = options.value_weight * error / spread - gain - entropy_bonus * entropy
            (loss.sum() / batch.numel()).backward()
        for name, weight in weights.items():
            weight.grad = fast[name].grad.float()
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
    weights = load_weights(options.start) if options.start else new_weights()
    rival = load_weights(options.rival) if options.rival else weights
    rival = {name: weight.clone() for name, weight in rival.items()}
    inner = [w.requires_grad_() for w in weights.values() if w.ndim == 2 and w.shape[1] > 2]
    outer = [w.requires_grad_() for w in weights.values() if w.ndim == 1 or w.shape[1] == 2]
    optimisers = [Muon(inner, momentum=0.9, weight_decay=0.01), torch.optim.Adam(outer)]

    started, reported, positions, wins = time.process_time(), 0.0, 0, []
    progress = 0.0
    while progress < 1:
        rate, entropy_bonus, margin_bonus = (
            np.interp(progress, (0, 1), ends)
            for ends in (options.rate, options.entropy_bonus, options.margin_bonus)
        )
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = float(rate)
        players = rng.choice(options.players, options.games)
        games = new_games(rng, players, pool(rng, options.games), options.variety)
        steps = play_out(weights, rival, games)
        won, margin = outcomes(games)
        rewards = won + margin_bonus * np.tanh(margin / 8)
        health = improve(weights, optimisers, steps, rewards, options, float(entropy_bonus))

        positions += sum(len(step[0]) for step in steps)
        against_greedy = (games.kinds[:, 1:] == simulator.GREEDY).all(axis=1)
        wins.append(np.stack([games.at.players, won[:, 0]])[:, against_greedy])
        minutes = (time.process_time() - started) / 60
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
    add("--rival", type=Path, help="weights of an opponent; the starting ones if left out")
    add(
        "--bfloat16",
        dest="precision",
        action="store_const",
        const=torch.bfloat16,
        default=torch.float32,
        help="faster on processors that have it",
    )
    add("--players", type=int, nargs="+", default=[2, 3, 4, 5], choices=range(2, 6))
    add("--minutes", type=float, default=10, help="of CPU time")
    add("--seed", type=int, default=0)
    add("--games", type=int, default=768, help="games between two passes of learning")
    add("--batch", type=int, default=2048, help="positions in a step of learning")
    add("--variety", type=float, default=0.12, help="share of games with odd rules or hands")
    add("--trace", type=float, default=0.6, help="λ of the advantages")
    add("--value-trace", type=float, default=0.8, help="λ of the value targets")
    add("--value-weight", type=float, default=1.0)
    add("--rate", default=(3e-3, 1e-4), help="learning rate", **schedule)
    add("--entropy-bonus", default=(0.03, 0.005), **schedule)
    add("--margin-bonus", default=(0.5, 0.1), help="reward for a lead in cards", **schedule)
    return parser.parse_args()


if __name__ == "__main__":
    train(parse_options())
