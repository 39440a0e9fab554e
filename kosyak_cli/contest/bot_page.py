"""One bot's page of a contest: its forfeits, what it printed, and a link to each of its games."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from kosyak.arena.schedule import Score
from kosyak_cli.contest.markup import GAMES, INDEX, LOGS, document, link, text
from kosyak_cli.contest.results import Results

GAMES_LISTED = 5000
_LOG_SHOWN = 50_000
"""In characters. The log is in the page because a web server may take its file for anything."""


def bot_page(
    bot: str,
    results: Results,
    games: Sequence[tuple[Score, str]],
    log: Path | None,
    names: Mapping[str, str],
) -> str:
    """`games` has each one's score and the name of its record, and `names` the bots' short ones."""
    body = [f"<p>{link(f'../{INDEX}', 'All results')}"]
    if not_loaded := results.not_loaded.get(bot):
        body.append(f'<p class="reason">Did not load: {text(not_loaded)}')
    if kinds := results.forfeits_of(bot):
        body += ["<h2>Forfeits</h2>", "<ul>"]
        body += [f'<li class="reason">{n:,} like this: {text(each.reason)}' for each, n in kinds]
        body.append("</ul>")
    if log:
        with log.open(encoding="utf-8", errors="replace") as file:
            start = "\n".join(map(text, file.read(_LOG_SHOWN).splitlines()))
            is_cut = bool(file.read(1))
        whole = link(f"../{LOGS}/{log.name}", "Download the whole log", " download")
        body += [
            '<h2 id="log">Log</h2>',
            f"<p>{'This is only its beginning. ' * is_cut}{whole}.",
            f'<pre tabindex="0">{start}</pre>',
        ]
    if games:
        body += [
            '<h2 id="games">Games</h2>',
            "<p>Each link is a record, for <code>kosyak replay</code> and <code>kosyak ask</code>.",
            '<table class="games">\n<tr><th>Game<th>Against<th>Result',
            *(_row(bot, score, file, names) for score, file in sorted(games[:GAMES_LISTED])),
            "</table>",
            f"<p>Its later games are in the folder {GAMES}." * (len(games) > GAMES_LISTED),
        ]
    return document(bot, "\n".join(body))


def _row(bot: str, score: Score, file: str, names: Mapping[str, str]) -> str:
    rivals = ", ".join(names[each] for each in score.bots if each != bot)
    has_won = any(score.bots[seat] == bot for seat in score.winners)
    result = "Won" if has_won else "Lost"
    for seat, _, reason in score.forfeits:
        if score.bots[seat] == bot:
            result = f"Forfeited: {reason}"
    game = link(f"../{GAMES}/{file}", f"{score.number}")
    return f'<tr><td>{game}<td>{text(rivals)}<td class="reason">{text(result)}'
