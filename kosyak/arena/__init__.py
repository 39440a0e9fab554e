"""Contests between bots, from a script or a notebook."""

import random
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from kosyak.arena.entrants import Entrants
from kosyak.arena.playing import play
from kosyak.arena.schedule import Plan, secret_seed, tables_for
from kosyak.arena.standings import Standing, Tally, best_first
from kosyak.engine import Rules, Strategy

__all__ = ["Standing", "contest"]

_BASELINE = "baseline"


def contest(
    bots: Mapping[str, Strategy],
    *,
    players: int = 2,
    games: int = 1000,
    seed: str | None = None,
    rules: Rules | None = None,
    baseline: Strategy | None = None,
) -> dict[str, Standing]:
    """Plays the bots against each other, and returns their standings by name, best first.

    Any two bots meet in about `games` games, at tables of `players`. A `baseline` plays each game
    of the first bot again in its place, and stands under the name "baseline". The first bot's
    `gain` is then the difference between the two.

    With a `seed`, the games are those of `kosyak tournament`, and with none they are new each time.
    The bots run in this process, with its order of sets and no time limit. A bot that raises or
    makes an illegal move forfeits the game, and its first forfeit gives a warning.
    """
    if not isinstance(bots, Mapping) or not all(map(callable, bots.values())):
        raise TypeError('bots maps names to functions, as in {"mine": play, "greedy": greedy}')
    if not (baseline is None or callable(baseline)):
        raise TypeError("baseline must be a function from a view to a move")
    if not 2 <= players <= 5:
        raise ValueError(f"players must be 2 to 5, not {players}")
    if len(bots) < players:
        raise ValueError(f"a table of {players} needs {players} bots or more, not {len(bots)}")
    if games < 1:
        raise ValueError(f"games must be 1 or more, not {games}")
    playing, paired = dict(bots), None
    if baseline is not None:
        if _BASELINE in bots:
            raise ValueError(f"the name {_BASELINE!r} is for the baseline: rename that bot")
        playing[_BASELINE], paired = baseline, (next(iter(bots)), _BASELINE)
    seed = secret_seed() if seed is None else seed
    plan = Plan(tables_for(list(bots), players, games), seed, rules or Rules(), paired)
    entrants, tally, warned = Entrants(playing), Tally(plan, playing), set()
    with _generators_restored():
        for outcome in (each for pair in plan.pairs() for each in play(pair, entrants)):
            tally.add(outcome.score())
            for forfeit in outcome.forfeits:
                if (name := outcome.fixture.bots[forfeit.seat]) not in warned:
                    warned.add(name)
                    warnings.warn(f"{name} forfeits a game: it {forfeit.reason}", stacklevel=2)
    return {standing.bot: standing for standing in best_first(tally.standings())}


@contextmanager
def _generators_restored() -> Iterator[None]:
    """Or whatever the caller drew afterwards would be the same after every contest."""
    import numpy.random  # late, so that `kosyak --help` does not wait for it

    state, numpy_state = random.getstate(), numpy.random.get_state()
    try:
        yield
    finally:
        random.setstate(state)
        numpy.random.set_state(numpy_state)
