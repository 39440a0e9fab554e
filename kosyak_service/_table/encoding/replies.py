"""The replies that carry an encoded view or encoded events."""

from collections.abc import Iterable
from functools import lru_cache

from google.protobuf.message import Message

from kosyak.internal.errors import KosyakError
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._table.encoding.fields import heading, number

HEARTBEAT = b""
# Every unary reply with a `Game` has it as field 1.
_first_field = heading(1)
_game = heading(pb.StreamEventsResponse.GAME_FIELD_NUMBER)
_cursor = heading(pb.StreamEventsResponse.CURSOR_FIELD_NUMBER)
_notice = heading(pb.StreamSeatsResponse.NOTICES_FIELD_NUMBER)
_attachment = number(pb.Notice.ATTACHMENT_FIELD_NUMBER)
_update = heading(pb.Notice.UPDATE_FIELD_NUMBER)


def with_game(view: bytes, rest: Message | None = None) -> bytes:
    """`rest` has the reply's other fields."""
    return _first_field(len(view)) + view + (rest.SerializeToString() if rest else b"")


def update(events: Iterable[bytes], view: bytes, cursor: bytes) -> bytes:
    """A StreamEventsResponse."""
    return b"".join([*events, _game(len(view)), view, _cursor(len(cursor)), cursor])


def update_notice(attachment: int, update: bytes) -> bytes:
    return _notice_of(attachment, _update(len(update)) + update)


def answer_notice(attachment: int, turn: int, refusal: KosyakError | None) -> bytes:
    if not refusal:
        return _notice_of(attachment, _acceptance(turn))
    answer = pb.Answer(turn=turn, refusal=_refusal(refusal))
    return _notice_of(attachment, pb.Notice(answer=answer).SerializeToString())


def ended_notice(attachment: int, refusal: KosyakError | None) -> bytes:
    ended = pb.Ended(refusal=_refusal(refusal) if refusal else None)
    return _notice_of(attachment, pb.Notice(ended=ended).SerializeToString())


def _notice_of(attachment: int, kind: bytes) -> bytes:
    """Each notice is encoded as a whole StreamSeatsResponse, so that notices can be joined."""
    notice = _attachment(attachment) + kind
    return _notice(len(notice)) + notice


@lru_cache(2048)
def _acceptance(turn: int) -> bytes:
    return pb.Notice(answer=pb.Answer(turn=turn)).SerializeToString()


def _refusal(error: KosyakError) -> pb.Refusal:
    return pb.Refusal(reason=error.reason, message=str(error))
