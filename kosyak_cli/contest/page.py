"""A contest's results as one web page, which needs no script and no other file."""

from html import escape
from importlib.resources import files

from kosyak.arena.standings import Standing
from kosyak.internal.options import changed_options
from kosyak.internal.terminal import printable
from kosyak_cli.contest.names import shortened
from kosyak_cli.contest.results import Results, places

_LONGEST_NAME = 28


def page_of(results: Results) -> str:
    rows, even = results.bots, 1 / results.players
    facts = f"{results.games:,} games on {results.deals:,} deals, at tables of {results.players}."
    for option in changed_options(results.rules):
        facts += f" The rule {option} was {getattr(results.rules, option)}."
    if results.interrupted:
        facts += " The contest was stopped before its end."
    everyone = [*(row.bot for row in rows), *results.not_loaded, *results.absent]
    short = shortened(everyone, _LONGEST_NAME)
    names = {bot: escape(name) for bot, name in short.items()}
    ranking = [
        _ranked(place, names[row.bot], row, even)
        for place, row in zip(places(rows), rows, strict=True)
    ]
    ranking += [
        f'<tr><td>last<th scope="row">{names[name]}'
        f'<td colspan="6" class="reason">Did not load: {_text(reason)}'
        for name, reason in results.not_loaded.items()
    ]
    ranking += [
        f'<tr><td><th scope="row">{names[name]}<td colspan="6" class="reason">Absent'
        for name in results.absent
    ]
    columns = "".join(f'<th scope="col"><span>{names[row.bot]}</span>' for row in rows)
    newline = "\n"
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Kosyak: results</title>
<style>
{(files(__package__) / "page.css").read_text("utf-8")}</style>
<main>
<h1>Kosyak: results</h1>
<p>{facts} {_text(results.verdict() or "")}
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
</table></div>
</main>
"""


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


def _text(text: str) -> str:
    return escape(printable(text))
