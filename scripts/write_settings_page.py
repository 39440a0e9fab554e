"""Prints docs/settings.md, from the options of `kosyak serve`."""

import re

import click

from kosyak_service.commands._serve import serve

INTRODUCTION = """\
# Settings

<!-- Generated from `kosyak serve` by `make settings`. -->

Each flag of `kosyak serve` is also an environment variable: `--api-key` is `KOSYAK_API_KEY`. In a
variable, separate several values with spaces, but put each bot of `KOSYAK_BOT` on its own line. A
time is a number and a unit, such as `500ms`, `30s`, `15m`, `12h` or `7d`.

A wrong setting stops the start, with one line that says why. So does a variable whose name is
slightly misspelt, and one that is blank. A few, such as `KOSYAK_HTTP`, may be blank to mean off.
"""


def page() -> str:
    lines = [INTRODUCTION.rstrip()]
    for title, options in serve.sections(click.Context(serve)).items():
        lines += ["", f"## {title}", "", "| flag | default | meaning |", "|---|---|---|"]
        for option in options:
            if option.envvar:
                default = f"`{option.default}`" if option.show_default else ""
                meaning = re.sub(r"--[a-z-]+", r"`\g<0>`", option.help or "")
                lines.append(f"| `{option.opts[0]}` | {default} | {meaning} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    print(page(), end="")
