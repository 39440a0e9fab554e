"""Logs go to stderr: readable on a terminal, JSON lines elsewhere."""

import logging
import re
import sys
import threading
from contextvars import ContextVar

import structlog
from structlog.typing import EventDict, FilteringBoundLogger, Processor

logger: FilteringBoundLogger = structlog.get_logger()
traceparent: ContextVar[str] = ContextVar("traceparent", default="")

_TRACEPARENT = re.compile(r"[0-9a-f]{2}-([0-9a-f]{32})-[0-9a-f]{16}-[0-9a-f]{2}")


def _add_trace_id(_logger: object, _level: str, entry: EventDict) -> EventDict:
    if match := _TRACEPARENT.match(traceparent.get()):
        entry["trace_id"] = match[1]
    return entry


def configure(level: str) -> None:
    processors: list[Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        _add_trace_id,
        # Plain tracebacks: rich ones show local variables, and so tokens and hands.
        structlog.processors.format_exc_info,
    ]
    renderer: Processor = (
        structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)
        if sys.stderr.isatty()
        else structlog.processors.JSONRenderer()
    )
    structlog.configure(
        processors=[*processors, renderer],
        wrapper_class=structlog.make_filtering_bound_logger(level.upper()),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
        cache_logger_on_first_use=True,
    )
    libraries = logging.StreamHandler()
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
