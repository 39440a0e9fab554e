"""The migration's work grows in step with the store."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from tests.harness.servers import server_in_this_process
from tests.harness.stores import sqlite_steps

FORMAT_1 = Path(__file__).parents[1] / "data/store-1.sqlite3"
KEYS = {
    "tables": ["id", "game_id"],
    "games": ["id"],
    "events": ["game_id"],
    "results": ["game_id"],
}


async def steps_to_migrate(copies, path):
    with closing(sqlite3.connect(shutil.copyfile(FORMAT_1, path))) as store, store:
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
    with sqlite_steps(1000) as steps:
        async with server_in_this_process(str(path)):
            return len(steps)


async def test_four_times_the_games_take_about_four_times_the_work(tmp_path):
    small, large = [await steps_to_migrate(n, tmp_path / f"{n}.db") for n in (50, 200)]
    assert 3 * small < large < 5 * small
