"""What each transport does with a refusal, besides sending it."""

from kosyak.internal.errors import KosyakError
from kosyak_service._observe import metrics


def note_refusal(refusal: KosyakError) -> None:
    metrics.REFUSALS.labels(refusal.reason).inc()
    # The traceback holds the request in a cycle, so its memory would wait for the collector.
    refusal.__traceback__ = refusal.__cause__ = refusal.__context__ = None
