"""JSON in and out: strict about what a file says, easy about how it was saved."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NoReturn, TypeVar

from kosyak.records._parts import RecordError

MAX_RECORD_BYTES = 8 * 2**20
"""The largest record that is read. The longest game fits, even re-indented and in UTF-16."""

_T = TypeVar("_T")
_Text = TypeVar("_Text", bound=str)
_CUT_OFF = "the record is cut off: save or export it again"
_TYPE_NAMES: dict[type, str] = {
    dict: "an object",
    list: "a list",
    str: "a string",
    int: "a whole number",
    bool: "true or false",
}


@dataclass(frozen=True, slots=True)
class Node:
    """A JSON value that knows where it lies, so that every error names its field."""

    value: object
    path: str = ""

    def __getitem__(self, key: str) -> "Node":
        return Node(self.expect(dict).get(key), f"{self.path}.{key}".lstrip("."))

    def items(self) -> list["Node"]:
        return [Node(item, f"{self.path}[{at}]") for at, item in enumerate(self.expect(list))]

    def expect(self, kind: type[_T]) -> _T:
        if self.value is None:
            self.refuse("is missing")
        # Not isinstance, to which true is a whole number.
        if type(self.value) is not kind:
            self.refuse(f"must be {_TYPE_NAMES[kind]}, not {self._shown()}")
        return self.value

    def text(self) -> str:
        text = self.expect(str)
        if re.search("[\ud800-\udfff]", text):
            self.refuse("is not valid Unicode")
        return text

    def optional_text(self) -> str | None:
        return None if self.value is None else self.text()

    def one_of(self, choices: Sequence[_Text]) -> _Text:
        if self.text() not in choices:
            self.refuse(f"must be one of {', '.join(choices)}, not {self._shown()}")
        return choices[choices.index(self.value)]

    def build(self, make: Callable[..., _T], *args: object, **options: object) -> _T:
        """Calls one of the engine's constructors, and blames this field if it refuses."""
        try:
            return make(*args, **options)
        except ValueError as error:
            raise RecordError(f"{self.path}: {error}") from None

    def refuse(self, fault: str) -> NoReturn:
        raise RecordError(f"{self.path} {fault}")

    def _shown(self) -> str:
        if isinstance(self.value, dict | list):
            return _TYPE_NAMES[type(self.value)]
        return f"{_one_line(self.value):.40}"


def load(data: str | bytes) -> Node:
    if len(data) > MAX_RECORD_BYTES:
        raise RecordError(f"too large for a record: the limit is {MAX_RECORD_BYTES >> 20} MiB")
    text = (data if isinstance(data, str) else _decode(data)).lstrip("\ufeff")
    if not text.strip():
        raise RecordError("the record is empty")
    if not text.lstrip().startswith("{"):
        raise RecordError("not a Kosyak record: it does not begin with {")
    try:
        return Node(
            json.loads(
                text, object_pairs_hook=_without_repeats, parse_int=_small_int, parse_float=_number
            )
        )
    except RecursionError:
        raise RecordError("not a Kosyak record: it is nested too deeply") from None
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        if error.msg == "Extra data":
            raise RecordError(f"more text follows at {where}: keep one record to a file") from None
        if error.msg.startswith("Unterminated") or re.fullmatch(r"\w*\s*", text[error.pos :]):
            raise RecordError(_CUT_OFF) from None
        raise RecordError(f"not valid JSON at {where}: {error.msg.removesuffix(' at')}") from None


def dump(value: object, indent: str = "") -> str:
    """Indents like `json.dumps`, but keeps each player and each move to a line."""
    inner = indent + "  "
    if isinstance(value, dict):
        lines = [f"{inner}{_one_line(key)}: {dump(item, inner)}" for key, item in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list) and not all(isinstance(item, int) for item in value):
        return "[\n" + ",\n".join(inner + _one_line(item) for item in value) + f"\n{indent}]"
    return _one_line(value)


def _one_line(value: object) -> str:
    """Any script stays readable; what could mislead a terminal is escaped."""
    text = json.dumps(value, ensure_ascii=False)
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else json.dumps(char)[1:-1] for char in text)


def _decode(data: bytes) -> str:
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        if error.end == len(error.object) and error.object.strip(b"\xff\xfe\0 \r\n")[:1] == b"{":
            raise RecordError(_CUT_OFF) from None
        raise RecordError(
            f"not UTF-8 or UTF-16 text (at byte {error.start}): save the record as UTF-8"
        ) from None


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    # Otherwise a person could read the first of two results while we check the second.
    fields: dict[str, object] = {}
    for key, value in pairs:
        if key in fields:
            raise RecordError(f"the field {_one_line(key):.40} is given twice")
        fields[key] = value
    return fields


def _small_int(digits: str) -> int:
    if len(digits) > 20:
        raise RecordError(f"the number {digits[:20]}... is too long")
    return int(digits)


def _number(text: str) -> float:
    # Tools that keep all numbers as floats write 1 back as 1.0.
    number = float(text)
    return int(number) if number.is_integer() and abs(number) < 1e20 else number
