"""JSON and JSON Lines as streams: only one record is held at a time, however long the array."""

import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

from pilot.core.errors import Problem, RefusedError
from pilot.core.records.reports import MAX_BODY_BYTES
from pilot.formats.reports.source import Row, UnreadableError
from pilot.formats.wire import parse_json

_CHUNK = 2**18
_SPACE = re.compile(r"[ \t\n\r\ufeff]*")
_NOT_AN_OBJECT = Problem(None, "not_an_object", "must be an object")
# Numbers go through the API's own parser, which keeps them exact.
_decoder = json.JSONDecoder(parse_float=parse_json, parse_int=parse_json)


def read_lines(text: TextIO) -> Iterator[Row]:
    number = 0
    while line := text.readline(MAX_BODY_BYTES):
        number += 1
        if len(line) == MAX_BODY_BYTES:
            while line and not line.endswith("\n"):
                line = text.readline(MAX_BODY_BYTES)
            yield Row(number, Problem(None, "too_large", f"is longer than {MAX_BODY_BYTES // 2**20} MiB"))
        elif line := line.removeprefix("\ufeff").strip():
            try:
                yield _row(number, parse_json(line))
            except RefusedError as refusal:
                yield Row(number, Problem(None, refusal.rule, refusal.message.replace("line 1, ", "")))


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
                raise _invalid("expected a comma or the end of the array", scanner.line)
        scanner.skip()


def _row(line: int, value: Any) -> Row:
    return Row(line, value if isinstance(value, dict) else _NOT_AN_OBJECT)


def _invalid(fault: str, line: int) -> UnreadableError:
    return UnreadableError("invalid_json", f"is not valid JSON: {fault} at line {line}")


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
                    raise _invalid(error.msg.removesuffix(" at").lower(), line) from None
            except RecursionError:
                raise UnreadableError("too_deep", f"is nested too deeply at line {self.line}") from None
            else:
                # A bare number, too, may go on past the buffer.
                if isinstance(value, dict) or end < len(self._buffer) - 2 or not self._read_more():
                    row = _row(self.line, value)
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
