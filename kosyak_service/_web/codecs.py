"""Between a request's body and the core, which takes and gives encoded messages."""

import json
from typing import NamedTuple

from google.protobuf import json_format
from google.protobuf.message import Message

# Many times what any request has. Each takes far longer to convert than to parse.
_MOST_JSON_VALUES = 2000


class Reply(NamedTuple):
    kind: type[Message]
    encoded: bytes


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
        fields = json_format.MessageToDict(message.kind.FromString(message.encoded))
        return json.dumps(fields, ensure_ascii=False, separators=(",", ":")).encode()


def _check_size(fields: object) -> None:
    values = [fields]
    for value in values:
        if isinstance(value, dict | list):
            values += value.values() if isinstance(value, dict) else value
        if len(values) > _MOST_JSON_VALUES:
            raise ValueError(f"it has more than {_MOST_JSON_VALUES} values")
