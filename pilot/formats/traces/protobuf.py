"""OTLP's binary encoding, read in place.

The generated classes build a whole request before any of it can be looked at, which lets a body of empty spans take
many times its size. This reads the few fields that pilot needs, and steps over the rest.
"""

import re
import struct
from collections.abc import Iterator
from itertools import count

from pilot.core.errors import TooLargeError
from pilot.formats.traces.sent import (
    MARKERS,
    NOT_A_SCALAR,
    STATUS_ERROR,
    Attributes,
    SentSpan,
    Value,
    is_marked,
    malformed,
    read_attributes,
)
from pilot.formats.wire import MAX_VALUES

_VARINT, _FIXED_64, _SIZED, _FIXED_32 = 0, 1, 2, 5
_WIDTHS = {_FIXED_64: 8, _FIXED_32: 4}
_MARKER = re.compile(b"|".join(re.escape(marker.encode()) for marker in MARKERS))
_NOTHING = memoryview(b"")


def _tag(number: int, wire_type: int = _SIZED) -> int:
    return number << 3 | wire_type


# From opentelemetry/proto: collector/trace/v1, trace/v1, resource/v1 and common/v1.
_RESOURCE_SPANS, _RESOURCE, _SCOPE_SPANS, _SPANS, _RESOURCE_ATTRIBUTES = _tag(1), _tag(1), _tag(2), _tag(2), _tag(1)
_TRACE_ID, _SPAN_ID, _PARENT_ID, _NAME, _ATTRIBUTES, _STATUS = _tag(1), _tag(2), _tag(4), _tag(5), _tag(9), _tag(15)
_START, _END, _FLAGS, _CODE = _tag(7, _FIXED_64), _tag(8, _FIXED_64), _tag(16, _FIXED_32), _tag(3, _VARINT)
_KEY, _VALUE = _tag(1), _tag(2)
_TEXT, _BOOLEAN, _INTEGER, _DOUBLE = _tag(1), _tag(2, _VARINT), _tag(3, _VARINT), _tag(4, _FIXED_64)
_NOT_SCALARS = (_tag(5), _tag(6), _tag(7))
_REJECTED, _PARTIAL_SUCCESS, _MESSAGE = _tag(1, _VARINT), _tag(1), _tag(2)


def spans(body: bytes) -> Iterator[SentSpan]:
    return _Request().spans(memoryview(body))


class _Request:
    def __init__(self) -> None:
        self._fields_read = count()

    def spans(self, body: memoryview) -> Iterator[SentSpan]:
        for group in self._each(body, _RESOURCE_SPANS):
            parts = self._each(group, _RESOURCE)
            resource = self._attributes(pair for part in parts for pair in self._each(part, _RESOURCE_ATTRIBUTES))
            may_be_any = is_marked(resource)
            for scope in self._each(group, _SCOPE_SPANS):
                for span in self._each(scope, _SPANS):
                    if may_be_any or _MARKER.search(span):
                        yield self._span(span, resource)

    def _span(self, span: memoryview, resource: Attributes) -> SentSpan:
        parts = self._last(span, _TRACE_ID, _SPAN_ID, _PARENT_ID, _FLAGS, _NAME, _START, _END, _STATUS)
        trace_id, span_id, parent_id, flags, name, start, end, status = parts
        [code] = self._last(status, _CODE)
        return SentSpan(
            trace_id=trace_id.hex(),
            span_id=span_id.hex(),
            parent_id=parent_id.hex(),
            flags=int.from_bytes(flags, "little"),
            name=_text(name),
            start_ns=int.from_bytes(start, "little"),
            end_ns=int.from_bytes(end, "little"),
            has_failed=bool(code) and _varint(code, 0)[0] == STATUS_ERROR,
            own=self._attributes(self._each(span, _ATTRIBUTES)),
            resource=resource,
        )

    def _attributes(self, pairs: Iterator[memoryview]) -> Attributes:
        parts = (self._last(pair, _KEY, _VALUE) for pair in pairs)
        return read_attributes(((_text(key), value) for key, value in parts), self._value)

    def _value(self, message: memoryview) -> Value:
        value: Value = None
        for tag, content in self._fields(message):
            if tag == _TEXT:
                value = _text(content)
            elif tag == _BOOLEAN:
                value = bool(_varint(content, 0)[0])
            elif tag == _INTEGER:
                value = (_varint(content, 0)[0] + 2**63) % 2**64 - 2**63
            elif tag == _DOUBLE:
                [value] = struct.unpack("<d", content)
            elif tag in _NOT_SCALARS:
                value = NOT_A_SCALAR
        return value

    def _each(self, message: memoryview, wanted: int) -> Iterator[memoryview]:
        return (content for tag, content in self._fields(message) if tag == wanted)

    def _last(self, message: memoryview, *wanted: int) -> list[memoryview]:
        found = {tag: content for tag, content in self._fields(message) if tag in wanted}
        return [found.get(tag, _NOTHING) for tag in wanted]

    def _fields(self, message: memoryview) -> Iterator[tuple[int, memoryview]]:
        end = 0
        while end < len(message):
            if next(self._fields_read) >= MAX_VALUES:
                raise TooLargeError("too_many_values", f"pilot reads at most {MAX_VALUES:,} values of a request")
            tag, start = _varint(message, end)
            wire_type = tag & 7
            if tag < _tag(1, _VARINT) or wire_type not in (_SIZED, _VARINT, *_WIDTHS):
                raise malformed("it is not protobuf, as Content-Type says")
            if wire_type == _SIZED:
                size, start = _varint(message, start)
                end = start + size
            else:
                end = _varint(message, start)[1] if wire_type == _VARINT else start + _WIDTHS[wire_type]
            if end > len(message):
                raise malformed("it is cut short, or is not protobuf")
            yield tag, message[start:end]


def _varint(message: memoryview, start: int) -> tuple[int, int]:
    """The number, and where it ends."""
    if start < len(message) and message[start] < 0x80:
        return message[start], start + 1
    number = 0
    for place, byte in enumerate(message[start : start + 10]):
        number |= (byte & 0x7F) << 7 * place
        if byte < 0x80:
            return number, start + place + 1
    raise malformed("it is cut short, or is not protobuf")


def _text(content: memoryview) -> str:
    """What is not UTF-8 becomes text that the screen refuses, so it costs its own span and no other."""
    return str(content, "utf-8", "surrogateescape")


def success(rejected: int, message: str) -> bytes:
    if not message:
        return b""
    return _sized(_PARTIAL_SUCCESS, bytes([_REJECTED]) + _as_varint(rejected) + _sized(_MESSAGE, message.encode()))


def failure(message: str) -> bytes:
    """A google.rpc.Status."""
    return _sized(_MESSAGE, message.encode())


def _sized(tag: int, content: bytes) -> bytes:
    return bytes([tag]) + _as_varint(len(content)) + content


def _as_varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + _as_varint(number >> 7)
