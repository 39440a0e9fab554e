"""OpenTelemetry traces. Unless OTEL_* variables ask for them, its library is not even imported.

A span's attributes are only the method, the game's id and the outcome, so none holds a secret.
"""

import atexit
import os
import threading
from contextvars import ContextVar
from typing import TYPE_CHECKING

from kosyak.internal.errors import KosyakError
from kosyak_service._observe.logs import logger, traceparent

if TYPE_CHECKING:
    from opentelemetry.trace import Span, SpanKind, Tracer

_ASKING = "TRACES_EXPORTER", "EXPORTER_OTLP_ENDPOINT", "EXPORTER_OTLP_TRACES_ENDPOINT"
_OF_ANY_CASE = "TRACES_EXPORTER", "EXPORTER_OTLP_PROTOCOL", "EXPORTER_OTLP_TRACES_PROTOCOL"
_DEFAULTS = {"OTEL_TRACES_EXPORTER": "otlp", "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf"}
_OUR_FAILURES = ("INTERNAL", "TRY_AGAIN")
_CODES = {kind.reason: kind.code for kind in KosyakError.__subclasses__()}
_TRACE_ID = slice(3, 35)

_tracer: "Tracer | None" = None
_caller = ContextVar("caller", default=("", "", "grpc"))


def configure() -> None:
    global _tracer
    if not any(os.environ.get(f"OTEL_{name}") for name in _ASKING):
        return
    # The specification takes these in any case, and blank for unset. Its Python SDK does not.
    for variable in (f"OTEL_{name}" for name in _OF_ANY_CASE):
        os.environ[variable] = os.environ.get(variable, "").lower() or _DEFAULTS.get(variable, "")
    if os.environ["OTEL_TRACES_EXPORTER"] == "none":
        return
    # The server has nothing to send but traces.
    os.environ.update(OTEL_METRICS_EXPORTER="none", OTEL_LOGS_EXPORTER="none")
    # A service.name in the operator's variable comes later, and so overrides ours.
    attributes = ["service.name=kosyak", os.environ.get("OTEL_RESOURCE_ATTRIBUTES")]
    os.environ["OTEL_RESOURCE_ATTRIBUTES"] = ",".join(filter(None, attributes))
    # Only warnings: a platform may set these variables for every program that it runs.
    try:
        from opentelemetry import trace
        from opentelemetry.distro import OpenTelemetryConfigurator

        OpenTelemetryConfigurator().configure()  # type: ignore[no-untyped-call]
        _tracer = trace.get_tracer("kosyak")
    except ModuleNotFoundError:
        logger.warning("no traces are sent", cause="install kosyak[otel]")
    except Exception as error:
        logger.warning("no traces are sent", cause=str(error))


def flush(seconds: float) -> None:
    """A collector that is down must not hold up the server's exit."""
    if _tracer:
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.trace import get_tracer_provider

        if isinstance(provider := get_tracer_provider(), TracerProvider):
            atexit.unregister(provider.shutdown)
            sender = threading.Thread(target=provider.shutdown, daemon=True)
            sender.start()
            sender.join(seconds)


def note_caller(parent: str, state: str, rpc_system: str) -> None:
    """Takes a call's `traceparent` and `tracestate` headers, for what this task then does."""
    if parent or traceparent.get():
        traceparent.set(parent)
    if _tracer:
        _caller.set((parent[_TRACE_ID], state, rpc_system))


def start_call(method: str) -> "Span | None":
    """Starts a span in the caller's trace. What this task logs or commits next belongs to it."""
    if not _tracer:
        return None
    from opentelemetry.trace import SpanKind

    name = f"kosyak.v1.KosyakService/{method}"
    span = _start(_tracer, name, SpanKind.SERVER)
    span.set_attributes({"rpc.system.name": _caller.get()[2], "rpc.method": name})
    ids = span.get_span_context()
    traceparent.set(f"00-{ids.trace_id:032x}-{ids.span_id:016x}-{ids.trace_flags:02x}")
    return span


def start_commit() -> "Span | None":
    """Only within a call: the moves of bots and clocks are not traced."""
    if not (_tracer and traceparent.get()):
        return None
    from opentelemetry.trace import SpanKind

    return _start(_tracer, "commit", SpanKind.INTERNAL)


def end(span: "Span", outcome: str, game_id: str) -> None:
    from opentelemetry.sdk.trace import ReadableSpan
    from opentelemetry.trace import StatusCode

    code = _CODES.get(outcome, outcome)
    if isinstance(span, ReadableSpan) and (
        system := (span.attributes or {}).get("rpc.system.name")
    ):
        code = code if system == "grpc" else code.lower()
        span.set_attribute("rpc.status_code", code)
    span.set_attribute("kosyak.outcome", outcome)
    if game_id:
        span.set_attribute("kosyak.game_id", game_id)
    if outcome in _OUR_FAILURES:
        span.set_attribute("error.type", code)
        span.set_status(StatusCode.ERROR)
    span.end()


def _start(tracer: "Tracer", name: str, kind: "SpanKind") -> "Span":
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

    headers = {"traceparent": traceparent.get()}
    trace_id, state, _ = _caller.get()
    # A move on StreamSeats may belong to another trace than its call does.
    if headers["traceparent"][_TRACE_ID] == trace_id:
        headers["tracestate"] = state
    return tracer.start_span(name, TraceContextTextMapPropagator().extract(headers), kind)
