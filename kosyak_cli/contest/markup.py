"""What a contest's pages share: where the files lie, and HTML in which text stays text."""

from html import escape
from importlib.resources import files
from urllib.parse import quote

from kosyak.internal.terminal import printable

INDEX, PAGES, GAMES, LOGS = "index.html", "pages", "games", "logs"


def text(words: str) -> str:
    return escape(printable(words.expandtabs()))


def link(path: str, words: str, attributes: str = "") -> str:
    return f'<a href="{quote(path, safe="/#")}"{attributes}>{text(words)}</a>'


def document(title: str, body: str) -> str:
    """It needs no script and no other file."""
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{text(title)}</title>
<style>
{(files(__package__) / "page.css").read_text("utf-8")}</style>
<main>
<h1>{text(title)}</h1>
{body}
</main>
"""
