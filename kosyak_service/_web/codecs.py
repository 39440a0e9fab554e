"""Between a request's body and the core, which takes and gives encoded messages."""

import asyncio
import json
import time
from typing import Any, NamedTuple

from google.protobuf import json_format
from google.protobuf.message import Message

# Many times what any request has. Each takes far longer to convert than to parse.
_MOST_JSON_VALUES = 2000
_ENTRIES_AT_A_TIME = 8
_SLICE_SECONDS = 0.001


class Reply(NamedTuple):
    kind: type[Message]
    encoded: bytes
    as_json: bytes | None = None


class BinaryCodec:
    def name(self) -> str:
        return "proto"

    def decode(self, data: bytes | bytearray, message_class: type[Message]) -> bytes:
        return bytes(data)

    def encode(self, message: Reply) -> bytes:
        return message.encoded


class JsonCodec:
    """Strict: a misspelt field or enum name is refused, where skipping it would change the game."""

    def name(self) -> str:
        return "json"

    def decode(self, data: bytes | bytearray, message_class: type[Message]) -> bytes:
        try:
            fields = json.loads(data)
        except ValueError as error:
            raise ValueError(f"it is not JSON: {error}") from None
        if not isinstance(fields, dict):
            raise ValueError("it must be a JSON object")
        _check_size(fields)
        return json_format.ParseDict(fields, message_class()).SerializeToString()

    def encode(self, message: Reply) -> bytes:
        if message.as_json:
            return message.as_json
        return _dumps(json_format.MessageToDict(message.kind.FromString(message.encoded))).encode()


async def with_json(reply: Reply) -> Reply:
    """Converts a long reply a few entries at a time, since in one go it would stall every game."""
    message, parts = reply.kind.FromString(reply.encoded), []
    rested_at = time.perf_counter()
    for field, entries in message.ListFields():
        if field.message_type and not isinstance(entries, Message):
            texts: list[str] = []
            for start in range(0, len(entries), _ENTRIES_AT_A_TIME):
                some = entries[start : start + _ENTRIES_AT_A_TIME]
                texts += map(_dumps, map(json_format.MessageToDict, some))
                if time.perf_counter() - rested_at > _SLICE_SECONDS:
                    # Not sleep(0): a loop that never idles keeps the GIL from the commit's thread.
                    await asyncio.sleep(_SLICE_SECONDS)
                    rested_at = time.perf_counter()
            parts.append(f'"{field.json_name}":[{",".join(texts)}]')
            message.ClearField(field.name)
    parts.append(_dumps(json_format.MessageToDict(message))[1:-1])
    return reply._replace(as_json=f"{{{','.join(filter(None, parts))}}}".encode())


def _dumps(fields: dict[str, Any]) -> str:
    return json.dumps(fields, ensure_ascii=False, separators=(",", ":"))


def _check_size(fields: object) -> None:
    values = [fields]
    for value in values:
        if isinstance(value, dict | list):
            values += value.values() if isinstance(value, dict) else value
        if len(values) > _MOST_JSON_VALUES:
            raise ValueError(f"it has more than {_MOST_JSON_VALUES} values")
