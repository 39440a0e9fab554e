"""Between JSON and the core, which takes and gives encoded messages."""

import asyncio
import json
import time
from functools import cache

from google.protobuf import descriptor_pb2, json_format
from google.protobuf.descriptor import Descriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass
from protobuf import Registry, wkt

from kosyak.internal.errors import InvalidRequest
from kosyak.v1 import kosyak_pb2 as pb

# Many times what any request has. Each takes far longer to convert than to parse.
_MOST_JSON_VALUES = 2000
_MOST_QUOTED = 500
_SLICE_SECONDS = 0.001


def from_json(kind: Descriptor, text: bytes) -> bytes:
    """Strict: a misspelt field or enum name is refused, where skipping it would change the game."""
    try:
        return json_format.ParseDict(_fields_in(text), GetMessageClass(kind)()).SerializeToString()
    except Exception as error:  # The parser raises many kinds, and all are about the request.
        # It quotes the request, which may be long, or hold half a surrogate pair.
        cause = " ".join(str(error).split())[:_MOST_QUOTED]
        cause = cause.encode(errors="backslashreplace").decode()
    raise InvalidRequest(f"the request is not a valid {kind.name}: {cause}")


def to_json(kind: Descriptor, encoded: bytes) -> bytes:
    """With protobuf-py, whose native code takes a sixth of the time of `json_format`."""
    described = _contract().message(kind.full_name)
    assert described
    return described.type.from_binary(encoded).to_json().encode()


async def to_json_in_slices(kind: Descriptor, encoded: bytes) -> bytes:
    """Converts a long reply a few entries at a time, since in one go it would stall every game."""
    message, parts = GetMessageClass(kind).FromString(encoded), []
    rested_at = time.perf_counter()
    for field, entries in message.ListFields():
        if field.message_type and not isinstance(entries, Message):
            texts = []
            for entry in entries:
                texts.append(to_json(field.message_type, entry.SerializeToString()))
                if time.perf_counter() - rested_at > _SLICE_SECONDS:
                    # Not sleep(0): a loop that never idles keeps the GIL from the commit's thread.
                    await asyncio.sleep(_SLICE_SECONDS)
                    rested_at = time.perf_counter()
            parts.append(b'"%s":[%s]' % (field.json_name.encode(), b",".join(texts)))
            message.ClearField(field.name)
    parts.append(to_json(kind, message.SerializeToString())[1:-1])
    return b"{%s}" % b",".join(filter(None, parts))


@cache
def _contract() -> Registry:
    files = descriptor_pb2.FileDescriptorSet()
    for file in (*pb.DESCRIPTOR.dependencies, pb.DESCRIPTOR):
        file.CopyToProto(copy := files.file.add())
        # The generated code leaves these names out.
        for message in copy.message_type:
            fields = file.message_types_by_name[message.name].fields_by_name
            for field in message.field:
                field.json_name = fields[field.name].json_name
    return wkt.FileDescriptorSet.from_binary(files.SerializeToString()).to_registry()


def _fields_in(text: bytes) -> dict[str, object]:
    try:
        fields = json.loads(text)
    except ValueError as error:
        raise ValueError(f"it is not JSON: {error}") from None
    if not isinstance(fields, dict):
        raise ValueError("it must be a JSON object")
    values: list[object] = [fields]
    for value in values:
        if isinstance(value, dict | list):
            values += value.values() if isinstance(value, dict) else value
        if len(values) > _MOST_JSON_VALUES:
            raise ValueError(f"it has more than {_MOST_JSON_VALUES} values")
    return fields
