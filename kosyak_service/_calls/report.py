"""What the operator learns of a call: its metrics, its span, and its lines in the log."""

import time
from functools import cache

from prometheus_client import Counter, Histogram

from kosyak.internal.errors import KosyakError
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._observe import metrics, traces
from kosyak_service._observe.faults import as_refusal
from kosyak_service._observe.logs import logger
from kosyak_service._table.ids import TABLE_OR_GAME_ID
from kosyak_service._table.keys import Credential

_AUDITED = {"IssueToken", "ReplaceToken", "ChangeSeat", "StartClock", "StopClock", "Resign"}
_AUDITED |= {"AbortGame", "DeleteGame", "RevokeTokens", "ForgetPlayer"}
# The outcomes that get an audit line. A call that failed in these ways may still be stored.
_MAY_HAVE_ACTED = ("OK", "CANCELLED", "TRY_AGAIN", "INTERNAL")


class Report:
    """The report on one call, from its start to `finish`."""

    __slots__ = ("_code", "_method", "_outcome", "_span", "_started", "caller", "request")

    def __init__(self, method: str) -> None:
        self._method, self._started = method, time.perf_counter()
        self._span = traces.start_call(method)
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
            traces.end(self._span, self._outcome, "".join(ids_in(self.request).values()))

    def _audit(self, caller: Credential) -> None:
        """The line holds no player's id, since ForgetPlayer could not erase it from the log."""
        request, more = self.request, dict[str, object]()
        if isinstance(request, pb.ReplaceTokenRequest | pb.ChangeSeatRequest | pb.ResignRequest):
            more |= {"seat": request.seat} if request.HasField("seat") else {}
        if isinstance(request, pb.ReplaceTokenRequest) and request.role:
            more["role"] = "host" if request.role == pb.ROLE_HOST else "spectator"
        if isinstance(request, pb.IssueTokenRequest):
            more["role"] = "reader" if request.reader else "player"
        by = "nobody" if caller.is_missing else "token"
        if caller.key and not caller.expires_at:
            by = "key" if caller.is_api_key else "key for a player"
        if self._method == "Resign" and by == "token" and not more:
            return  # The player's own act.
        logger.info(
            "audit",
            act=self._method,
            outcome=self._outcome,
            by=by,
            fingerprint=(caller.key if by.startswith("key") else caller.digest)[:4].hex(),
            **ids_in(request),
            **more,
        )


def ids_in(request: object) -> dict[str, str]:
    """The request's ids, if they have the right form: a caller may send a token by mistake."""
    ids = {field: getattr(request, field, "") for field in ("game_id", "table_id")}
    return {field: text for field, text in ids.items() if TABLE_OR_GAME_ID.fullmatch(text)}


@cache
def _calls(method: str, code: str) -> Counter:
    return metrics.CALLS.labels(method, code)


@cache
def _seconds(method: str) -> Histogram:
    return metrics.CALL_SECONDS.labels(method)
