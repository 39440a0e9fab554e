"""OpenTelemetry traces. Unless OTEL_* variables ask for them, its library is not even imported.

A span's attributes are only the method, the game's id and the outcome, so none holds a secret.
"""

import os
import threading
from typing import TYPE_CHECKING

from kosyak_service._logs import logger, traceparent
from kosyak_service._settings import StartupError

if TYPE_CHECKING:
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SpanExporter
    from opentelemetry.trace import Span, SpanKind

_ENDPOINTS = ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")
_OUR_FAILURES = ("INTERNAL", "TRY_AGAIN")

_provider: "TracerProvider | None" = None


def configure() -> None:
    global _provider
    chosen = os.environ.get("OTEL_TRACES_EXPORTER") or (
        "otlp" if any(map(os.environ.get, _ENDPOINTS)) else "none"
    )
    if chosen == "none" or os.environ.get("OTEL_SDK_DISABLED", "").lower() == "true":
        return
    # Only warnings: a platform may set these variables for every program that it runs.
    if "otlp" not in chosen.split(","):
        logger.warning("no traces are sent: OTEL_TRACES_EXPORTER must be otlp")
        return
    try:
        from opentelemetry.sdk.resources import Resource
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor

        processor = BatchSpanProcessor(_exporter())
    except ModuleNotFoundError:
        logger.warning("no traces are sent: install kosyak[otel]")
        return
    except (OSError, ValueError) as error:
        raise StartupError(f"an OTEL_* variable is wrong: {error}") from None
    resource = Resource.create()
    if str(resource.attributes["service.name"]).startswith("unknown_service"):
        resource = Resource.create({"service.name": "kosyak"})
    _provider = TracerProvider(resource=resource, shutdown_on_exit=False)
    _provider.add_span_processor(processor)


def flush(seconds: float) -> None:
    """A collector that is down must not hold up the server's exit."""
    if _provider:
        sender = threading.Thread(target=_provider.shutdown, daemon=True)
        sender.start()
        sender.join(seconds)


def start_call(method: str) -> "Span | None":
    """Under the caller's trace. What this task then logs or commits belongs to the new span."""
    if not _provider:
        return None
    from opentelemetry.trace import SpanKind

    name = f"kosyak.v1.KosyakService/{method}"
    span = _start(_provider, name, SpanKind.SERVER)
    span.set_attributes({"rpc.service": "kosyak.v1.KosyakService", "rpc.method": method})
    ids = span.get_span_context()
    traceparent.set(f"00-{ids.trace_id:032x}-{ids.span_id:016x}-{ids.trace_flags:02x}")
    return span


def start_commit() -> "Span | None":
    """Only within a call: the moves of bots and clocks are not traced."""
    if not (_provider and traceparent.get()):
        return None
    from opentelemetry.trace import SpanKind

    return _start(_provider, "commit", SpanKind.INTERNAL)


def end(span: "Span", outcome: str, game_id: str) -> None:
    from opentelemetry.trace import StatusCode

    span.set_attribute("kosyak.outcome", outcome)
    if game_id:
        span.set_attribute("kosyak.game_id", game_id)
    if outcome in _OUR_FAILURES:
        span.set_status(StatusCode.ERROR)
    span.end()


def _start(provider: "TracerProvider", name: str, kind: "SpanKind") -> "Span":
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

    parent = TraceContextTextMapPropagator().extract({"traceparent": traceparent.get()})
    return provider.get_tracer("kosyak").start_span(name, parent, kind)


def _exporter() -> "SpanExporter":
    protocol = (
        os.environ.get("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL")
        or os.environ.get("OTEL_EXPORTER_OTLP_PROTOCOL")
        or "http/protobuf"
    )
    if protocol == "grpc":
        from opentelemetry.exporter.otlp.proto.grpc import trace_exporter as over_grpc

        return over_grpc.OTLPSpanExporter()
    if protocol != "http/protobuf":
        raise ValueError(f"the OTLP protocol must be grpc or http/protobuf, not {protocol}")
    from opentelemetry.exporter.otlp.proto.http import trace_exporter as over_http

    return over_http.OTLPSpanExporter()
