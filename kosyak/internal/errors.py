"""One exception for each error reason. The server raises them, and the SDK raises them again."""

from typing import ClassVar

DOMAIN = "kosyak"
REASON_TRAILER = "kosyak-reason"


class KosyakError(Exception):
    """A call was refused, or could not be made. The message says what to do."""

    reason: str = "UNKNOWN"
    """As in the contract, such as "NOT_YOUR_TURN"."""
    code: ClassVar[str] = "UNKNOWN"
    """The name of the gRPC status code."""


class InvalidRequest(KosyakError):
    """The request would be wrong in any game."""

    reason, code = "INVALID_REQUEST", "INVALID_ARGUMENT"


class GameNotFound(KosyakError):
    """No game has that id."""

    reason, code = "GAME_NOT_FOUND", "NOT_FOUND"


class BadToken(KosyakError):
    """The token or API key is missing, wrong or replaced."""

    reason, code = "BAD_TOKEN", "UNAUTHENTICATED"


class NotAllowed(KosyakError):
    """A good token in the wrong role."""

    reason, code = "NOT_ALLOWED", "PERMISSION_DENIED"


class BadCursor(KosyakError):
    """The sequence or feed cursor does not exist."""

    reason, code = "BAD_CURSOR", "OUT_OF_RANGE"


class GameOver(KosyakError):
    """The game has ended."""

    reason, code = "GAME_OVER", "FAILED_PRECONDITION"


class GameNotOver(KosyakError):
    """A record or the next game was asked for too early."""

    reason, code = "GAME_NOT_OVER", "FAILED_PRECONDITION"


class StaleTurn(KosyakError):
    """The move answers a turn that is not the current one."""

    reason, code = "STALE_TURN", "ABORTED"


class NotYourTurn(KosyakError):
    """Another seat is to move."""

    reason, code = "NOT_YOUR_TURN", "FAILED_PRECONDITION"


class CardNotInHand(KosyakError):
    """The seat does not hold that card."""

    reason, code = "CARD_NOT_IN_HAND", "FAILED_PRECONDITION"


class CardDoesNotFollow(KosyakError):
    """The card, or the joker's declared rank, does not follow the pile."""

    reason, code = "CARD_DOES_NOT_FOLLOW", "FAILED_PRECONDITION"


class MustPlay(KosyakError):
    """A pass by a leader, or by a seat that can follow."""

    reason, code = "MUST_PLAY", "FAILED_PRECONDITION"


class LimitReached(KosyakError):
    """One of the server's limits stands in the way."""

    reason, code = "LIMIT_REACHED", "RESOURCE_EXHAUSTED"


class TryAgain(KosyakError):
    """The server or its store cannot be reached. The call may or may not have been stored."""

    reason, code = "TRY_AGAIN", "UNAVAILABLE"


class InternalError(KosyakError):
    """A fault in the server. Its log has the details."""

    reason, code = "INTERNAL", "INTERNAL"


_BY_REASON = {kind.reason: kind for kind in KosyakError.__subclasses__()}


def error_for(reason: str, message: str) -> KosyakError:
    """A reason that a later server added comes as a plain `KosyakError`."""
    error = _BY_REASON.get(reason, KosyakError)(message)
    error.reason = reason
    return error
