"""What the operator learns of a call: its metrics, its span, and its lines in the log."""

import time
from functools import cache

from prometheus_client import Counter, Histogram

from kosyak.internal.errors import KosyakError
from kosyak_service import _metrics, _traces
from kosyak_service._faults import as_refusal
from kosyak_service._logs import logger
from kosyak_service._table.ids import TABLE_OR_GAME_ID
from kosyak_service._table.keys import Credential

_AUDITED = {"ReplaceToken", "ChangeSeat", "StartClock", "AbortGame", "DeleteGame", "ForgetPlayer"}
# With any but the first, the act may have been stored all the same.
_MAY_HAVE_ACTED = ("OK", "CANCELLED", "TRY_AGAIN", "INTERNAL")


class Report:
    """One call's, from its start to `finish`."""

    __slots__ = ("_code", "_method", "_outcome", "_span", "_started", "caller", "request")

    def __init__(self, method: str) -> None:
        self._method, self._started = method, time.perf_counter()
        self._span = _traces.start_call(method)
        self._code = self._outcome = "CANCELLED"
        self.caller: Credential | None = None
        self.request: object = None

    def succeeded(self) -> None:
        self._code = self._outcome = "OK"

    def refused(self, error: Exception) -> KosyakError:
        refusal = as_refusal(error, method=self._method, **ids_in(self.request))
        self._code, self._outcome = refusal.code, refusal.reason
        return refusal

    def finish(self, *, is_timed: bool, is_logged: bool) -> None:
        method = self._method
        _calls(method, self._code).inc()
        if is_timed:
            _seconds(method).observe(time.perf_counter() - self._started)
        if is_logged:
            logger.debug("call", method=method, code=self._code, **ids_in(self.request))
        if method in _AUDITED and self.caller and self._outcome in _MAY_HAVE_ACTED:
            self._audit(self.caller)
        if self._span:
            _traces.end(self._span, self._outcome, "".join(ids_in(self.request).values()))

    def _audit(self, caller: Credential) -> None:
        """With no player's id, since ForgetPlayer must leave none behind."""
        seat = {"seat": seat} if (seat := getattr(self.request, "seat", None)) is not None else {}
        logger.info(
            "audit",
            act=self._method,
            outcome=self._outcome,
            by="key" if caller.is_api_key else "nobody" if caller.is_missing else "token",
            fingerprint=caller.digest[:4].hex(),
            **ids_in(self.request),
            **seat,
        )


def ids_in(request: object) -> dict[str, str]:
    """Only an id of the right form: a caller may have put a token there by mistake."""
    ids = {field: getattr(request, field, "") for field in ("game_id", "table_id")}
    return {field: text for field, text in ids.items() if TABLE_OR_GAME_ID.fullmatch(text)}


@cache
def _calls(method: str, code: str) -> Counter:
    return _metrics.CALLS.labels(method, code)


@cache
def _seconds(method: str) -> Histogram:
    return _metrics.CALL_SECONDS.labels(method)
