"""The files that a contest leaves."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from kosyak.internal.arena.schedule import Outcome
from kosyak.internal.terminal import Failure
from kosyak_cli._contest.names import for_files
from kosyak_cli._contest.page import page_of
from kosyak_cli._contest.results import Results

_PAGE, _RESULTS, _GAMES, _LOGS = "index.html", "results.json", "games", "logs"


class ForfeitsFolder:
    """Keeps only the games that were forfeited."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def log_of(self, bot: str) -> Path | None:
        return None

    def keep(self, outcome: Outcome) -> Path | None:
        if not outcome.forfeits:
            return None
        kind = "baseline" if outcome.fixture.is_baseline else "game"
        file = self._folder / f"{kind}-{outcome.fixture.number}.json"
        return _write(file, outcome.record().to_json())

    def finish(self, results: Results) -> None:
        pass


class SaveFolder:
    """Keeps every game, each bot's output, and the results."""

    def __init__(self, folder: Path, bots: Iterable[str]) -> None:
        self._folder, self._names = folder, for_files(bots)
        with _blaming(folder):
            for name in (_PAGE, _RESULTS, _GAMES):
                if (folder / name).exists():
                    raise Failure(f"{folder / name} is there already: give --save a new folder")
            (folder / _LOGS).mkdir(parents=True, exist_ok=True)

    def log_of(self, bot: str) -> Path:
        log = self._folder / _LOGS / f"{self._names[bot]}.log"
        with _blaming(log):
            log.touch()
        return log

    def keep(self, outcome: Outcome) -> Path:
        """The name says who won, so that a lost game is easy to find."""
        won, lost = list[str](), list[str]()
        for seat, bot in enumerate(outcome.fixture.bots):
            (won if seat in outcome.winners else lost).append(self._names[bot])
        words = [f"{outcome.fixture.number:04}", *won, "beat" if lost else "tied", *lost]
        # A file's name may have 255 bytes.
        name = "-".join(words).encode()[:240].decode(errors="ignore")
        return _write(self._folder / _GAMES / f"{name}.json", outcome.record().to_json())

    def finish(self, results: Results) -> None:
        _write(self._folder / _RESULTS, json.dumps(results.as_json(), indent=2) + "\n")
        _write(self._folder / _PAGE, page_of(results))


def _write(file: Path, text: str) -> Path:
    with _blaming(file):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text.encode())
    return file


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Failure(f"cannot write {path}: {error.strerror}") from None
