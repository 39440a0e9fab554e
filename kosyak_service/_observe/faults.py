"""Our own bugs: the details go to the log, and the caller learns only that there was one."""

from kosyak.internal.errors import InternalError, KosyakError
from kosyak_service._observe.logs import logger


def as_refusal(error: Exception, **context: str) -> KosyakError:
    if isinstance(error, KosyakError):
        return error
    logger.error("fault", exc_info=error, **context)
    return InternalError("the server has a fault: its log has the details")
