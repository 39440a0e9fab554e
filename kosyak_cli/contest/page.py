"""A contest's results as web pages: the ranking, and one page for each bot."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from kosyak.arena.schedule import Score
from kosyak.arena.standings import Standing
from kosyak.internal.options import changed_options
from kosyak_cli.contest.bot_page import GAMES_LISTED, bot_page
from kosyak_cli.contest.markup import INDEX, PAGES, document, link, text
from kosyak_cli.contest.names import shortened
from kosyak_cli.contest.results import Results, places

_LONGEST_NAME = 28


def pages_of(
    results: Results,
    games: Iterable[tuple[Score, str]],
    file_names: Mapping[str, str],
    logs: Mapping[str, Path],
) -> Iterator[tuple[str, str]]:
    """Each page's path and its HTML. `games` has each one's score and the name of its record."""
    short, played = (
        shortened(file_names, _LONGEST_NAME),
        defaultdict[str, list[tuple[Score, str]]](list),
    )
    for score, file in games:
        for bot in set(score.bots):
            if len(played[bot]) <= GAMES_LISTED:
                played[bot].append((score, file))
    links = {}
    for bot, name in file_names.items():
        path, log = f"{PAGES}/{name}.html", logs.get(bot)
        yield path, bot_page(bot, results, played[bot], log, short)
        parts = ["games"] * bool(played[bot]) + ["log"] * bool(log)
        links[bot] = " · ".join(link(f"{path}#{part}", part) for part in parts)
    yield INDEX, _index(results, {bot: text(name) for bot, name in short.items()}, links)


def _index(results: Results, names: Mapping[str, str], links: Mapping[str, str]) -> str:
    rows, even = results.bots, 1 / results.players
    facts = f"{results.games:,} games on {results.deals:,} deals, at tables of {results.players}."
    for option in changed_options(results.rules):
        facts += f" The rule {option} was {getattr(results.rules, option)}."
    if results.interrupted:
        facts += " The contest was stopped before its end."
    ranking = []
    for place, row in zip(places(rows), rows, strict=True):
        note = "".join(
            f"Its commonest forfeit, {count:,} like this: {forfeit.reason}"
            for forfeit, count in results.forfeits_of(row.bot)[:1]
        )
        ranking += [_ranked(place, names[row.bot], row, even), _details(links[row.bot], note)]
    left_out = [("last", bot, f"Did not load: {why}") for bot, why in results.not_loaded.items()]
    for rank, bot, why in (*left_out, *(("", bot, "Absent") for bot in results.absent)):
        name = f'<tr><td>{rank}<th scope="row">{names[bot]}<td colspan="6">'
        ranking += [name, _details(links[bot], why)]
    columns = "".join(f'<th scope="col"><span>{names[row.bot]}</span>' for row in rows)
    newline = "\n"
    body = f"""\
<p>{facts} {text(results.verdict() or "")}
<h2>Ranking</h2>
<p>The dot is a bot's share of wins, and the bar is its 95% interval. Where two bars overlap
by much, the order of those bots may be luck. The dashed line is an even share, {even:.0%}.
<div tabindex="0"><table class="ranking">
<tr><th>Place<th class="name">Bot<th>Wins
<th class="axis"><span>0%</span><span>100%</span>
<th>95% interval<th>Games<th>ms a move<th>Forfeits
{newline.join(ranking)}
</table></div>
<h2>Bot against bot</h2>
<p>Each cell is the share of wins of the row's bot, in its games with the column's bot.
<div tabindex="0"><table class="crossings">
<tr><td>{columns}
{newline.join(_crossings(names[row.bot], row, rows, even) for row in rows)}
</table></div>"""
    return document("Kosyak: results", body)


def _ranked(place: int, name: str, row: Standing, even: float) -> str:
    low, high = row.interval
    chart = (
        '<svg aria-hidden="true">'
        f'<line class="even" x1="{even:.1%}" x2="{even:.1%}" y2="100%"/>'
        f'<line class="bar" x1="{low:.1%}" x2="{high:.1%}" y1="50%" y2="50%"/>'
        f'<circle cx="{row.win_rate:.1%}" cy="50%" r="5"/></svg>'
    )
    return (
        f'<tr><td>{place}<th scope="row">{name}<td>{row.win_rate:.1%}'
        f'<td class="chart">{chart}<td>{low:.1%} to {high:.1%}<td>{row.games:,}'
        f"<td>{row.wall_ms_per_move:.2f}<td>{row.forfeits:,}"
    )


def _details(links: str, note: str) -> str:
    cells = f'<td class="name">{links}<td colspan="6" class="reason">{text(note)}'
    return f'<tr class="details"><td>{cells}'


def _crossings(name: str, row: Standing, rows: list[Standing], even: float) -> str:
    cells = ""
    for other in rows:
        if (rate := row.against.get(other.bot)) is None:
            cells += "<td>"
            continue
        hue, depth = (
            ("up", (rate - even) / (1 - even)) if rate > even else ("down", 1 - rate / even)
        )
        cells += f'<td style="background: rgb(var(--{hue}) / {0.5 * depth:.2f})">{rate:.0%}'
    return f'<tr><th scope="row">{name}{cells}'
