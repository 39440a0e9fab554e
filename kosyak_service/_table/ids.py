"""A game's id is its table's id and its number there."""

import re

from kosyak.internal.errors import GameNotFound

_GAME_ID = re.compile(r"([0-9a-f]{24})-[1-9][0-9]{0,8}")
TABLE_OR_GAME_ID = re.compile(r"([0-9a-f]{24})(?:-([1-9][0-9]{0,8}))?")


def game_id_of(table_id: str, number: int) -> str:
    return f"{table_id}-{number}"


def split_game_id(game_id: str) -> tuple[str, int]:
    if not _GAME_ID.fullmatch(game_id):
        raise no_such_game(game_id)
    table_id, _, number = game_id.partition("-")
    return table_id, int(number)


def no_such_game(game_id: str) -> GameNotFound:
    return GameNotFound(f"no game has the id {game_id!r:.60}: it is mistyped, or was deleted")


def split_table_id(table_or_game_id: str) -> tuple[str, int]:
    """A table's own id counts as that of its first game."""
    if match := TABLE_OR_GAME_ID.fullmatch(table_or_game_id):
        return match[1], int(match[2] or 1)
    raise no_such_table(table_or_game_id)


def no_such_table(table_id: str) -> GameNotFound:
    return GameNotFound(f"no table or game has the id {table_id!r:.60}: it may be mistyped")
