"""JSON as a stream: only one record is held at a time, however long the array."""

import io
import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

from pilot.core.errors import Problem, RefusedError
from pilot.core.records.reports import MAX_BODY_BYTES
from pilot.formats.errors import UnreadableError
from pilot.formats.reports.columns import ColumnMap
from pilot.formats.reports.files import Row
from pilot.formats.reports.keys import RUN_KEYS, shown
from pilot.formats.reports.near_misses import near_miss
from pilot.formats.reports.readers.base import FormatReader
from pilot.formats.slips import explain_slip
from pilot.formats.wire import parse_json

_CHUNK = 2**18
_JSON = re.compile(r'\{\s*(?:["}]|$)|\[\s*(?:[{\[\]]|$)')
_SHORT_IDENTIFIER = re.compile(r"(?:run\.)?[A-Za-z_][A-Za-z0-9_]{0,31}")
_SPACE = re.compile(r"[ \t\n\r\ufeff]*")
_NOT_AN_OBJECT = Problem(None, "not_an_object", "must be an object")
# Numbers go through the API's own parser, which keeps them exact.
_decoder = json.JSONDecoder(parse_float=parse_json, parse_int=parse_json)


class JsonReader(FormatReader):
    """A record is flat, or in the API's own shape, with its ids under `run`."""

    title = "JSON"

    @staticmethod
    def recognizes(beginning: str, suffix: str) -> bool:
        return suffix == ".json" or bool(_JSON.match(beginning))

    @staticmethod
    def glance(beginning: str) -> Iterator[Row]:
        return read_values(io.StringIO(beginning))

    def rows(self, text: TextIO) -> Iterator[Row]:
        return read_values(text)

    def cells(self, content: dict[str, Any]) -> tuple[dict[str, Any], ColumnMap]:
        if isinstance(run := content.get("run"), dict):
            content = content | {key if key in RUN_KEYS else f"run.{key}": value for key, value in run.items()}
            del content["run"]
        return super().cells(content)

    def drop(self, content: dict[str, Any], columns: list[str]) -> None:
        if isinstance(content.get("run"), dict):
            # A record in the API's own shape is held to the API's rule: a misspelt key is refused, not lost.
            field = shown(columns[0], "") if _SHORT_IDENTIFIER.fullmatch(columns[0]) else ""
            raise RefusedError("unknown_key", "is not a known key", field or None)
        present = self.cells(content)[1].by_key
        for column in columns:
            if advice := near_miss(column, present, is_nested=isinstance(content[column], dict | list)):
                raise RefusedError("unknown_key", advice, shown(column, "") or None)
        super().drop(content, columns)


def read_values(text: TextIO, *, max_length: int = MAX_BODY_BYTES) -> Iterator[Row]:
    """The objects of a file that holds objects, or arrays of them, one after another."""
    scanner = _Scanner(text, max_length)
    while mark := scanner.peek():
        if mark != "[":
            yield scanner.value()
            continue
        scanner.skip()
        while scanner.peek() != "]":
            yield scanner.value()
            if scanner.peek() == ",":
                scanner.skip()
            elif scanner.peek() != "]":
                raise _invalid("expected a comma or the end of the array", scanner.line, scanner.peek())
        scanner.skip()


def object_row(line: int, value: Any) -> Row:
    return Row(line, value if isinstance(value, dict) else _NOT_AN_OBJECT)


def _invalid(fault: str, line: int, character: str) -> UnreadableError:
    return UnreadableError("invalid_json", f"is not valid JSON: {fault} at line {line}{explain_slip(character)}")


class _Scanner:
    def __init__(self, text: TextIO, max_length: int) -> None:
        self.line = 1
        self._text = text
        self._max_length = max_length
        self._buffer = ""
        self._at = 0

    def peek(self) -> str:
        """The next character that is not white space; empty at the end."""
        while True:
            space = _SPACE.match(self._buffer, self._at)
            self._move_to(space.end() if space else self._at)
            if self._at < len(self._buffer) or not self._read_more():
                return self._buffer[self._at : self._at + 1]

    def skip(self) -> None:
        self._at += 1

    def value(self) -> Row:
        while True:
            try:
                value, end = _decoder.raw_decode(self._buffer, self._at)
            except json.JSONDecodeError as error:
                # The value may only be cut short by the end of the buffer.
                is_at_end = error.msg.startswith("Unterminated") or error.pos > len(self._buffer) - 16
                line = self.line + self._buffer.count("\n", self._at, error.pos)
                if not (is_at_end and self._read_more()):
                    character = error.doc[error.pos : error.pos + 1]
                    raise _invalid(error.msg.removesuffix(" at").lower(), line, character) from None
            except RecursionError:
                raise UnreadableError("too_deep", f"is nested too deeply at line {self.line}") from None
            else:
                # A bare number, too, may go on past the buffer.
                if isinstance(value, dict) or end < len(self._buffer) - 2 or not self._read_more():
                    row = object_row(self.line, value)
                    self._move_to(end)
                    return row

    def _move_to(self, position: int) -> None:
        self.line += self._buffer.count("\n", self._at, position)
        self._at = position

    def _read_more(self) -> bool:
        held = len(self._buffer) - self._at
        if held >= self._max_length:
            limit = self._max_length // 2**20
            raise UnreadableError("too_large", f"has a value of more than {limit} MiB at line {self.line}")
        if more := self._text.read(max(_CHUNK, held)):
            self._buffer, self._at = self._buffer[self._at :] + more, 0
        return bool(more)
