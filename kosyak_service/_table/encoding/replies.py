"""The replies that carry an encoded view or encoded events."""

from collections.abc import Iterable

from google.protobuf.message import Message

from kosyak.internal.errors import KosyakError
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._table.encoding.fields import embed, number

HEARTBEAT = b""
_GAME = pb.StreamEventsResponse.GAME_FIELD_NUMBER
_CURSOR = pb.StreamEventsResponse.CURSOR_FIELD_NUMBER


def with_game(view: bytes, rest: Message | None = None) -> bytes:
    """Every unary reply with a `Game` has it as field 1. `rest` has its other fields."""
    return embed(1, view) + rest.SerializeToString() if rest else embed(1, view)


def update(events: Iterable[bytes], view: bytes, cursor: str) -> bytes:
    """A StreamEventsResponse."""
    return b"".join([*events, embed(_GAME, view), embed(_CURSOR, cursor.encode())])


def update_notice(attachment: int, update: bytes) -> bytes:
    """Each notice is encoded as a whole StreamSeatsResponse, so that notices can be joined."""
    return _notice(attachment, pb.Notice.UPDATE_FIELD_NUMBER, update)


def answer_notice(attachment: int, turn: int, refusal: KosyakError | None) -> bytes:
    answer = number(pb.Answer.TURN_FIELD_NUMBER, turn)
    if refusal:
        answer += pb.Answer(refusal=_refusal(refusal)).SerializeToString()
    return _notice(attachment, pb.Notice.ANSWER_FIELD_NUMBER, answer)


def ended_notice(attachment: int, refusal: KosyakError | None) -> bytes:
    ended = pb.Ended(refusal=_refusal(refusal) if refusal else None)
    return _notice(attachment, pb.Notice.ENDED_FIELD_NUMBER, ended.SerializeToString())


def _notice(attachment: int, field_number: int, message: bytes) -> bytes:
    notice = number(pb.Notice.ATTACHMENT_FIELD_NUMBER, attachment) + embed(field_number, message)
    return embed(pb.StreamSeatsResponse.NOTICES_FIELD_NUMBER, notice)


def _refusal(error: KosyakError) -> pb.Refusal:
    return pb.Refusal(reason=error.reason, message=str(error))
