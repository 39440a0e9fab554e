"""Contests between bots, from a script or a notebook."""

import random
import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from kosyak.engine import Rules, Strategy
from kosyak.internal.arena.entrants import Entrant
from kosyak.internal.arena.local import play
from kosyak.internal.arena.schedule import Plan, tables_for
from kosyak.internal.arena.standings import Standing, Tally, best_first

__all__ = ["Standing", "contest"]

Standing.__module__ = __name__
_BASELINE = "baseline"


def contest(
    bots: Mapping[str, Strategy],
    *,
    players: int = 2,
    games: int = 1000,
    seed: str = "0",
    rules: Rules | None = None,
    baseline: Strategy | None = None,
) -> dict[str, Standing]:
    """Plays the bots against each other, and returns their standings by name, best first.

    Any two bots meet in about `games` games, at tables of `players`. A `baseline` plays each game
    of the first bot again in its place, and stands under the name "baseline". The first bot's
    `gain` is then the difference between the two.

    The games are those of `kosyak tournament`, but the bots run in this process, with no time
    limit. A bot that raises or makes an illegal move forfeits the game, with one warning in all.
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
    entrants = {name: Entrant(bot) for name, bot in bots.items()}
    paired = None
    if baseline is not None:
        if _BASELINE in bots:
            raise ValueError(f"the name {_BASELINE!r} is for the baseline: rename that bot")
        entrants[_BASELINE], paired = Entrant(baseline), (next(iter(bots)), _BASELINE)
    plan = Plan(tables_for(list(bots), players, games), seed, rules or Rules(), paired)
    tally, warned = Tally(plan, entrants), set()
    with _generators_restored():
        for fixture in plan.fixtures():
            outcome = play(fixture, entrants)
            assert outcome
            tally.add(outcome)
            for forfeit in outcome.forfeits:
                if (name := fixture.bots[forfeit.seat]) not in warned:
                    warned.add(name)
                    warnings.warn(f"{name} forfeits a game: it {forfeit.reason}", stacklevel=2)
    return {standing.bot: standing for standing in best_first(tally.standings())}


@contextmanager
def _generators_restored() -> Iterator[None]:
    """Or whatever the caller drew afterwards would be the same after every contest."""
    numpy = sys.modules.get("numpy.random")
    state, numpy_state = random.getstate(), numpy.get_state() if numpy else None
    try:
        yield
    finally:
        random.setstate(state)
        if numpy:
            numpy.set_state(numpy_state)
