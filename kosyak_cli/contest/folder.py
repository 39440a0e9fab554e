"""The files that a contest leaves."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from kosyak.arena.schedule import Outcome, Score
from kosyak.internal.terminal import Failure
from kosyak_cli.contest.journal import Journal
from kosyak_cli.contest.names import for_files
from kosyak_cli.contest.page import page_of
from kosyak_cli.contest.results import Results
from kosyak_cli.files import write_new, write_numbered

_PAGE, _RESULTS, _GAMES, _LOGS = "index.html", "results.json", "games", "logs"
_JOURNAL = ".unfinished"


class ForfeitsFolder:
    """Keeps only the games that were forfeited."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.logs: dict[str, Path] = {}

    def begin(self, terms: Mapping[str, object], seed: str | None) -> str | None:
        return seed

    def kept(self) -> Iterable[tuple[Score, Path]]:
        return ()

    def keep(self, outcome: Outcome) -> Path | None:
        if not outcome.forfeits:
            return None
        with _blaming(self._folder):
            self._folder.mkdir(parents=True, exist_ok=True)
        kind = "baseline" if outcome.fixture.is_baseline else "game"
        file = self._folder / f"{kind}-{outcome.fixture.number}.json"
        return write_numbered(file, outcome.record().to_json())

    def finish(self, results: Results, *, is_whole: bool) -> None:
        pass

    def close(self) -> None:
        pass


class SaveFolder:
    """Keeps every game, each bot's output, and the results. One contest at a time has it."""

    def __init__(self, folder: Path, bots: Iterable[str], *, resume: bool) -> None:
        self._folder, self._names, self._is_resumed = folder, for_files(bots), resume
        self.logs = {bot: folder / _LOGS / f"{name}.log" for bot, name in self._names.items()}
        with _blaming(folder), ExitStack() as stack:
            if resume and not (folder / _JOURNAL).exists():
                raise Failure(f"{folder} holds no unfinished contest: leave out --resume")
            folder.mkdir(parents=True, exist_ok=True)
            # Taken first, so that no other contest can finish here after the check below.
            self._journal = stack.enter_context(closing(Journal(folder / _JOURNAL, resume=resume)))
            for name in () if resume else (_PAGE, _RESULTS, _GAMES):
                if (folder / name).exists():
                    raise Failure(f"{folder / name} is there already: give --save a new folder")
            (folder / _LOGS).mkdir(exist_ok=True)
            for log in self.logs.values():
                log.touch()
            stack.pop_all()

    def begin(self, terms: Mapping[str, object], seed: str | None) -> str:
        """The seed to play with."""
        return self._journal.begin(terms, seed)

    def kept(self) -> Iterator[tuple[Score, Path]]:
        """The games of the earlier runs. A crash may have come before a record was written."""
        for score, name, record in self._journal.games():
            with _blaming(file := self._folder / _GAMES / name):
                if not file.exists() or len(file.read_bytes()) < len(record.encode()):
                    _write(file, record)
            yield score, file

    def keep(self, outcome: Outcome) -> Path:
        """The name says who won, so that a lost game is easy to find."""
        score, won, lost = outcome.score(), list[str](), list[str]()
        for seat, bot in enumerate(score.bots):
            (won if seat in score.winners else lost).append(self._names[bot])
        words = [f"{score.number:04}", *won, "beat" if lost else "tied", *lost]
        # A file's name may have 255 bytes.
        name = "-".join(words).encode()[:240].decode(errors="ignore") + ".json"
        self._journal.add(score, name, record := outcome.record().to_json())
        with _blaming(games := self._folder / _GAMES):
            games.mkdir(exist_ok=True)
        write_new(games / name, record)
        return games / name

    def finish(self, results: Results, *, is_whole: bool) -> None:
        write = _write if self._is_resumed else write_new
        write(self._folder / _RESULTS, json.dumps(results.as_json(), indent=2) + "\n")
        write(self._folder / _PAGE, page_of(results))
        self._journal.is_needed = not is_whole

    def close(self) -> None:
        self._journal.close()


def _write(file: Path, text: str) -> None:
    """Only for what an earlier run of the same contest wrote."""
    with _blaming(file):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text.encode())


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Failure(f"cannot write {path}: {error.strerror}") from None
