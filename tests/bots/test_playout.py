import random
from collections import Counter
from statistics import fmean, stdev

import pytest

from kosyak import bots
from kosyak.bots import Playout, playout
from kosyak.engine import IllegalMove
from tests.bots.positions import arranged, course_of, end_of, odd_game, standard_game


def by_engine(game, bot):
    end = end_of(game, *[bots.BUILT_IN[bot]] * len(game.hands))
    counts = tuple(map(len, end.hands))
    return Playout(end.result.reason, end.result.winners, counts, end.turn - game.turn)


def chances(game, bot):
    """The exact chance of each ending, by trying every move that the bot could make."""
    if game.result:
        counts = tuple(map(len, game.hands))
        return {(game.result.reason, game.result.winners, counts, game.turn): 1}
    moves = game.legal_moves
    if bot == "greedy" or game.seat_to_move in game.resigned:
        held = Counter(card.rank for card in game.hands[game.seat_to_move])
        score = {m: -1 if m.is_pass else 0 if m.is_joker else held[m.rank] for m in moves}
        moves = [move for move in moves if score[move] == max(score.values())]
    total = Counter()
    for move in moves:
        for ending, chance in chances(game.play(move), bot).items():
            total[ending] += chance / len(moves)
    return total


@pytest.mark.parametrize("bot", ["random", "greedy"])
@pytest.mark.parametrize(
    "game",
    [
        arranged("7H 7D 9C", "8C KD JOKER", turn_limit=5),
        arranged("7H 2D 2S", "8C KD JOKER", joker_optional=True, deadlock_circles=1),
        arranged("7H 9D", "JOKER 2C", "3C 6D 8S", moves="7H", joker_any_rank=True, turn_limit=4),
        arranged("7H 7H 5C", "6C 6C 8D", "5D 9C 7S", turn_limit=7).resign(1),
        arranged("2C 2D 2H 2S", "7C 7D", "3C AC", deadlock_circles=1, turn_limit=9),
    ],
)
def test_each_ending_is_as_likely_as_in_the_engine(game, bot):
    exact = chances(game, bot)
    ends = [playout(game, bot) for _ in range(2000)]
    seen = Counter((e.reason, e.winners, e.card_counts, game.turn + e.turns) for e in ends)
    assert seen.keys() <= exact.keys()
    assert {ending: seen[ending] / 2000 for ending in exact} == pytest.approx(exact, abs=0.04)


@pytest.mark.parametrize("bot", ["random", "greedy"])
def test_whole_games_last_as_long_as_in_the_engine(bot):
    games = [standard_game(seed, 2 + seed % 4) for seed in range(60)]
    games += [random.choice(list(course_of(odd_game(seed)))) for seed in range(60)]
    gaps = [playout(game, bot).turns - by_engine(game, bot).turns for game in games]
    assert abs(fmean(gaps)) < 3 * stdev(gaps) / len(gaps) ** 0.5


def test_a_finished_game_stays_as_it_ended():
    end = playout(arranged("7H", "8C 9C", moves="7H"))
    assert end == Playout("WENT_OUT", (0,), (0, 2), 0)
    assert (end.share(0), end.share(1)) == (1, 0)


def test_any_function_plays_the_seats_that_have_not_resigned():
    asked = set()

    def last_move(view):
        asked.add(view.seat)
        return view.legal_moves[-1]

    game = arranged("2C 7H", "8C 8D 6C", "9C 9D").resign(1)
    assert playout(game, last_move) == Playout("WENT_OUT", (2,), (1, 2, 0), 4)
    assert asked == {0, 2}


@pytest.mark.parametrize("bot", ["random", "greedy"])
def test_a_simple_bot_plays_the_same_named_or_given(bot):
    ends = []
    for given in (bot, bots.BUILT_IN[bot]):
        random.seed(1)
        ends.append(playout(standard_game(0, 3), given))
    assert ends[0] == ends[1]


def test_an_illegal_move_is_the_engines_error():
    with pytest.raises(IllegalMove, match="9C"):
        playout(arranged("7H", "8C"), lambda view: "9C")


def test_an_unknown_bot_is_refused():
    with pytest.raises(ValueError, match="not 'strong'"):
        playout(standard_game(0, 2), "strong")
