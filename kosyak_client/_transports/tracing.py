"""Passes the caller's OpenTelemetry context on, if the program has one."""

import sys


def current_traceparent() -> str:
    """Costs nothing in a program that has not imported OpenTelemetry."""
    if not (trace := sys.modules.get("opentelemetry.trace")):
        return ""
    ids = trace.get_current_span().get_span_context()
    return (
        f"00-{ids.trace_id:032x}-{ids.span_id:016x}-{ids.trace_flags:02x}" if ids.is_valid else ""
    )
