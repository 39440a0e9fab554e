"""Logs go to stderr: readable on a terminal, JSON lines elsewhere."""

import logging
import os
import queue
import re
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import BinaryIO, TextIO, cast

import structlog
from structlog.typing import EventDict, FilteringBoundLogger, Processor

from kosyak_service._observe import metrics

logger: FilteringBoundLogger = structlog.get_logger()
traceparent: ContextVar[str] = ContextVar("traceparent", default="")

_TRACEPARENT = re.compile(r"[0-9a-f]{2}-([0-9a-f]{32})-[0-9a-f]{16}-[0-9a-f]{2}")
_MOST_LINES_WAITING = 10_000
_FLUSH_SECONDS = 0.4


class _Outlet:
    """Writes from a thread of its own, so that a log which nobody reads stops no game."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._waiting: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._dropped = 0
        self._writer = threading.Thread(target=self._keep_writing, daemon=True)
        self._writer.start()

    def write(self, line: str) -> None:
        if self._waiting.qsize() < _MOST_LINES_WAITING:
            self._waiting.put(line)
        else:
            self._drop()

    def flush(self) -> None:
        """The thread holds nothing back."""

    def close(self) -> None:
        self._waiting.put(None)
        self._writer.join(_FLUSH_SECONDS)

    def _drop(self) -> None:
        self._dropped += 1
        metrics.LOG_LINES_DROPPED.inc()

    def _keep_writing(self) -> None:
        for line in iter(self._waiting.get, None):
            try:
                unwritten = line.encode(errors="backslashreplace")
                while unwritten:
                    # None from a full pipe that does not block.
                    if (written := self._file.write(unwritten)) is None:
                        raise BlockingIOError
                    unwritten = unwritten[written:]
            except OSError:
                self._drop()
            else:
                if self._dropped and self._waiting.empty():
                    dropped, self._dropped = self._dropped, 0
                    logger.warning("log lines were dropped", count=dropped)


def _add_trace_id(_logger: object, _level: str, entry: EventDict) -> EventDict:
    if match := _TRACEPARENT.match(traceparent.get()):
        entry["trace_id"] = match[1]
    return entry


@contextmanager
def writing(level: str) -> Iterator[None]:
    # Not sys.stderr itself: Python's exit would wait for the lock that a stuck write holds.
    file = open(2 if sys.stderr else os.devnull, "wb", 0, closefd=not sys.stderr)  # noqa: SIM115
    outlet = _Outlet(file)
    _configure(level, cast(TextIO, outlet), file.isatty())
    try:
        yield
    finally:
        outlet.close()


def _configure(level: str, outlet: TextIO, is_terminal: bool) -> None:
    processors: list[Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        _add_trace_id,
        # Plain tracebacks: rich ones show local variables, and so tokens and hands.
        structlog.processors.format_exc_info,
    ]
    renderer: Processor = (
        structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)
        if is_terminal
        else structlog.processors.JSONRenderer()
    )
    structlog.configure(
        processors=[*processors, renderer],
        wrapper_class=structlog.make_filtering_bound_logger(level.upper()),
        logger_factory=structlog.WriteLoggerFactory(outlet),
        cache_logger_on_first_use=True,
    )
    libraries = logging.StreamHandler(outlet)
    libraries.setFormatter(
        structlog.stdlib.ProcessorFormatter(processor=renderer, foreign_pre_chain=processors)
    )
    logging.basicConfig(handlers=[libraries], level=logging.WARNING, force=True)
    # Python would print these three as plain text.
    logging.captureWarnings(True)
    threading.excepthook = lambda failure: logger.error("fault", exc_info=failure.exc_value)
    sys.unraisablehook = lambda failure: logger.error("fault", exc_info=failure.exc_value)


def always(event: str, **fields: object) -> None:
    """Logs at info level whatever the level set: supervisors and tests wait for such a line."""
    every_level = structlog.make_filtering_bound_logger(logging.INFO)
    structlog.wrap_logger(None, wrapper_class=every_level).info(event, **fields)
