"""What `--resume` needs of an unfinished contest. Holding it keeps other contests out."""

import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from kosyak.arena.schedule import Effort, Forfeit, Score, secret_seed
from kosyak.bots.programs.identity import Identity, change_in
from kosyak.internal.terminal import Failure

_OPEN = """
    PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
    BEGIN EXCLUSIVE;
    CREATE TABLE IF NOT EXISTS contest (terms TEXT, seed TEXT);
    CREATE TABLE IF NOT EXISTS entrants (identities TEXT);
    CREATE TABLE IF NOT EXISTS games (score TEXT, file TEXT, record TEXT);
    COMMIT"""


class Journal:
    def __init__(self, file: Path, *, resume: bool) -> None:
        self._file, self.is_needed = file, resume
        try:
            file.touch(0o600, exist_ok=resume)  # It holds the seed.
        except FileExistsError:
            raise Failure(
                f"{file.parent} holds an unfinished contest: "
                "add --resume to go on with it, or give --save a new folder"
            ) from None
        with self._blamed():
            self._db = sqlite3.connect(
                file, timeout=0, isolation_level=None, check_same_thread=False
            )
            self._db.executescript(_OPEN)

    def names_for(self, bots: Mapping[str, Identity]) -> dict[str, str]:
        """For each of these bots, the name under which it began, in the order in which they did."""
        with self._blamed():
            if not (row := self._db.execute("SELECT * FROM entrants").fetchone()):
                self._db.execute("INSERT INTO entrants VALUES (?)", row := (json.dumps(bots),))
        began, names = json.loads(row[0]), dict[str, str]()
        for name, identity in began.items():
            others = (bot for bot in bots if bot not in began and bot not in names)
            same = (bot for bot in others if not change_in(name, identity, bots[bot]))
            if (bot := name if name in bots else next(same, None)) is None:
                raise _differs(f"{name} is missing, or has changed")
            if change := change_in(name, identity, bots[bot]):
                raise _differs(change)
            names[bot] = name
        for bot in bots.keys() - names.keys():
            raise _differs(f"{bot} was not in it")
        return names

    def begin(self, terms: Mapping[str, object], seed: str | None) -> str:
        """The seed. A contest goes on only under the terms on which it began."""
        with self._blamed():
            if not (row := self._db.execute("SELECT * FROM contest").fetchone()):
                row = json.dumps(terms), seed or secret_seed()
                self._db.execute("INSERT INTO contest VALUES (?, ?)", row)
        then = json.loads(row[0]) | {"--seed": row[1]}
        for name, now in (json.loads(json.dumps(terms)) | {"--seed": seed or row[1]}).items():
            if now != then.get(name):
                raise _differs(f"this one differs in {name}")
        return str(row[1])

    def games(self) -> Iterator[tuple[Score, str, str]]:
        """Each one's score, the name of its record, and the record."""
        with self._blamed():
            for score, file, record in self._db.execute("SELECT * FROM games"):
                number, is_baseline, bots, winners, forfeits, efforts = json.loads(score)
                parts = tuple(map(Forfeit._make, forfeits)), tuple(map(Effort._make, efforts))
                yield Score(number, is_baseline, tuple(bots), tuple(winners), *parts), file, record

    def add(self, score: Score, file: str, record: str) -> None:
        with self._blamed():
            self._db.execute(
                "INSERT INTO games VALUES (?, ?, ?)", (json.dumps(score), file, record)
            )
        self.is_needed = True

    def close(self) -> None:
        self._db.close()
        if not self.is_needed:
            self._file.unlink(missing_ok=True)

    @contextmanager
    def _blamed(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise Failure(f"another contest is running in {self._file.parent}") from None
            raise Failure(f"cannot use {self._file}: {error}") from None


def _differs(how: str) -> Failure:
    return Failure(f"--resume needs the same contest, but {how}")
