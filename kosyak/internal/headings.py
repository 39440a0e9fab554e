"""Help pages that list their options or commands under headings."""

from collections.abc import Iterable, Mapping
from typing import Any

import click


class CommandWithHeadings(click.Command):
    """`headings` says how the names of each one's options begin. All other options come first."""

    def __init__(self, *, headings: Mapping[str, tuple[str, ...]], **settings: Any) -> None:
        super().__init__(**settings)
        self.headings = headings

    def sections(self, ctx: click.Context) -> dict[str, list[click.Option]]:
        sections: dict[str, list[click.Option]] = {t: [] for t in ("Options", *self.headings)}
        for option in (each for each in self.get_params(ctx) if isinstance(each, click.Option)):
            titles = (t for t, names in self.headings.items() if str(option.name).startswith(names))
            sections[next(titles, "Options")].append(option)
        return sections

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, options in self.sections(ctx).items():
            with formatter.section(title):
                formatter.write_dl([row for each in options if (row := each.get_help_record(ctx))])


class GroupWithHeadings(click.Group):
    """`headings` has the names of each one's commands."""

    def __init__(self, *, headings: Mapping[str, Iterable[str]], **settings: Any) -> None:
        super().__init__(**settings)
        self.headings = headings

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for title, names in self.headings.items():
            with formatter.section(title):
                formatter.write_dl(
                    [(n.ljust(width), self.commands[n].get_short_help_str(100)) for n in names]
                )
