"""The migration's work grows in step with the store."""

import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from kosyak_service._store import schema
from kosyak_service._store.database import ForEach
from kosyak_service._store.sqlite import _in_sqlite_style

FORMAT_1 = Path(__file__).parents[1] / "data/store-1.sqlite3"
KEYS = {
    "tables": ["id", "game_id"],
    "games": ["id"],
    "events": ["game_id"],
    "results": ["game_id"],
}


def steps_to_migrate(copies, path):
    """In thousands of SQLite's instructions, which no busy machine can change."""
    with closing(sqlite3.connect(shutil.copyfile(FORMAT_1, path))) as store:
        for table, keys in KEYS.items():
            rows = store.execute(f"SELECT * FROM kosyak_{table}")
            names, originals = [column[0] for column in rows.description], rows.fetchall()
            for copy in range(1, copies):
                for original in originals:
                    row = dict(zip(names, original, strict=True))
                    row |= {key: f"{copy:06x}{row[key][6:]}" for key in keys}
                    if "position" in row:
                        row["position"] += copy * len(originals)
                    marks = ",".join(f":{name}" for name in names)
                    store.execute(f"INSERT INTO kosyak_{table} VALUES ({marks})", row)

        steps, script, outcome = [], schema.migration_from(1), None
        store.set_progress_handler(lambda: steps.append(1), 1000)
        with suppress(StopIteration):
            while statement := script.send(outcome):
                run = store.executemany if type(statement) is ForEach else store.execute
                outcome = run(_in_sqlite_style(statement[0]), statement[1]).fetchall()
        return len(steps)


def test_four_times_the_games_take_about_four_times_the_work(tmp_path):
    small, large = (steps_to_migrate(copies, tmp_path / f"{copies}.db") for copies in (50, 200))
    assert 3 * small < large < 5 * small
