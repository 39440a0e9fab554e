"""The files that a contest leaves."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from kosyak.arena.schedule import Outcome, Score
from kosyak.bots.programs.identity import Identity
from kosyak.internal.terminal import Failure
from kosyak_cli.contest.journal import Journal
from kosyak_cli.contest.markup import GAMES, INDEX, LOGS, PAGES
from kosyak_cli.contest.names import for_files
from kosyak_cli.contest.page import pages_of
from kosyak_cli.contest.results import Results
from kosyak_cli.files import write_new, write_numbered

_RESULTS = "results.json"
_JOURNAL = ".unfinished"


class ForfeitsFolder:
    """Keeps only the games that were forfeited."""

    def __init__(self, folder: Path, bots: Iterable[str]) -> None:
        self._folder, self.names = folder, {bot: bot for bot in bots}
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

    def __init__(self, folder: Path, bots: Mapping[str, Identity], *, resume: bool) -> None:
        self._folder, self._is_resumed = folder, resume
        with _blaming(folder), ExitStack() as stack:
            if resume and not (folder / _JOURNAL).exists():
                raise Failure(f"{folder} holds no unfinished contest: leave out --resume")
            folder.mkdir(parents=True, exist_ok=True)
            # Taken first, so that no other contest can finish here after the check below.
            self._journal = stack.enter_context(closing(Journal(folder / _JOURNAL, resume=resume)))
            for name in () if resume else (INDEX, _RESULTS, GAMES, PAGES):
                if (folder / name).exists():
                    raise Failure(f"{folder / name} is there already: give --save a new folder")
            self.names = self._journal.names_for(bots)
            self._file_names = for_files(self.names.values())
            self.logs = {
                bot: folder / LOGS / f"{name}.log" for bot, name in self._file_names.items()
            }
            (folder / LOGS).mkdir(exist_ok=True)
            for log in self.logs.values():
                log.touch()
            stack.pop_all()

    def begin(self, terms: Mapping[str, object], seed: str | None) -> str:
        """The seed to play with."""
        return self._journal.begin(terms, seed)

    def kept(self) -> Iterator[tuple[Score, Path]]:
        """The games of the earlier runs. A crash may have come before a record was written."""
        for score, name, record in self._journal.games():
            with _blaming(file := self._folder / GAMES / name):
                if not file.exists() or len(file.read_bytes()) < len(record.encode()):
                    _write(file, record)
            yield score, file

    def keep(self, outcome: Outcome) -> Path:
        """The name says who won, so that a lost game is easy to find."""
        score, won, lost = outcome.score(), list[str](), list[str]()
        for seat, bot in enumerate(score.bots):
            (won if seat in score.winners else lost).append(self._file_names[bot])
        words = [f"{score.number:04}", *won, "beat" if lost else "tied", *lost]
        # A file's name may have 255 bytes.
        name = "-".join(words).encode()[:240].decode(errors="ignore") + ".json"
        self._journal.add(score, name, record := outcome.record().to_json())
        with _blaming(games := self._folder / GAMES):
            games.mkdir(exist_ok=True)
        write_new(games / name, record)
        return games / name

    def finish(self, results: Results, *, is_whole: bool) -> None:
        write = _write if self._is_resumed else write_new
        write(self._folder / _RESULTS, json.dumps(results.as_json(), indent=2) + "\n")
        games = ((score, name) for score, name, _ in self._journal.games())
        with _blaming(pages := self._folder / PAGES):
            pages.mkdir(exist_ok=True)
            for name, page in pages_of(results, games, self._file_names, self._written_logs()):
                write(self._folder / name, page)
        self._journal.is_needed = not is_whole

    def close(self) -> None:
        with suppress(OSError):
            for bot in self.logs.keys() - self._written_logs().keys():
                self.logs[bot].unlink(missing_ok=True)
            (self._folder / LOGS).rmdir()  # if it is empty
        self._journal.close()

    def _written_logs(self) -> dict[str, Path]:
        return {bot: log for bot, log in self.logs.items() if log.exists() and log.stat().st_size}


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
