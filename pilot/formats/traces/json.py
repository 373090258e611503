"""OTLP's JSON encoding: ids are hex, 64-bit numbers are strings or numbers, and unknown keys are ignored."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, TypeVar

from pydantic_core import to_json

from pilot.formats.traces import sent
from pilot.formats.traces.sent import Attributes, SentSpan, Value, malformed
from pilot.formats.wire import parse_json

T = TypeVar("T")

_KINDS = {dict: "an object", list: "a list", str: "text", bool: "true or false"}
_WHOLE = re.compile(r"-?[0-9]{1,20}")
# OTLP forbids these names, but protobuf's own JSON writers use them, and an error must never pass for a success.
_CODES = {"STATUS_CODE_UNSET": 0, "STATUS_CODE_OK": 1, "STATUS_CODE_ERROR": sent.STATUS_ERROR}


def spans(body: bytes) -> Iterator[SentSpan]:
    request = parse_json(body or b"{}")
    if not isinstance(request, dict):
        raise malformed("it must be an object")
    for group in _objects(request, "resourceSpans"):
        resource = _attributes(_member(group, "resource", dict))
        may_be_any = sent.is_marked(resource)
        for scope in _objects(group, "scopeSpans"):
            for span in _objects(scope, "spans"):
                own = _attributes(span) if span.get("attributes") else {}
                if may_be_any or (own and sent.is_marked(own)):
                    yield _span(span, own, resource)


def _span(span: dict[str, Any], own: Attributes, resource: Attributes) -> SentSpan:
    status = _member(span, "status", dict)
    name = status.get("code")
    code = _CODES[name] if isinstance(name, str) and name in _CODES else _integer(status, "code")
    return SentSpan(
        trace_id=_member(span, "traceId", str).lower(),
        span_id=_member(span, "spanId", str).lower(),
        parent_id=_member(span, "parentSpanId", str).lower(),
        flags=_integer(span, "flags"),
        name=_member(span, "name", str),
        start_ns=_integer(span, "startTimeUnixNano"),
        end_ns=_integer(span, "endTimeUnixNano"),
        has_failed=code == sent.STATUS_ERROR,
        own=own,
        resource=resource,
    )


def _attributes(holder: dict[str, Any]) -> Attributes:
    return sent.read_attributes(((_member(pair, "key", str), pair) for pair in _objects(holder, "attributes")), _value)


def _value(pair: dict[str, Any]) -> Value:
    value = _member(pair, "value", dict)
    if value.get("stringValue") is not None:
        return _member(value, "stringValue", str)
    if value.get("boolValue") is not None:
        return _member(value, "boolValue", bool)
    if value.get("intValue") is not None:
        return _integer(value, "intValue")
    if "doubleValue" in value:
        return _double(value["doubleValue"])
    return sent.NOT_A_SCALAR if value.keys() & {"arrayValue", "kvlistValue", "bytesValue"} else None


def _member(holder: dict[str, Any], key: str, kind: type[T]) -> T:
    value = holder.get(key)
    if value is None:
        return kind()
    if not isinstance(value, kind):
        raise malformed(f"{key} must be {_KINDS[kind]}")
    return value


def _objects(holder: dict[str, Any], key: str) -> Iterator[dict[str, Any]]:
    for item in _member(holder, key, list):
        if not isinstance(item, dict):
            raise malformed(f"{key} must be a list of objects")
        yield item


def _integer(holder: dict[str, Any], key: str) -> int:
    value = holder.get(key)
    if value is None:
        return 0
    if isinstance(value, str) and _WHOLE.fullmatch(value):
        return int(value)
    # JavaScript sends any whole number as an integer, also one past 64 bits.
    if type(value) in (int, float, Decimal) and -1e308 < value < 1e308 and value == int(value):
        return int(value)
    raise malformed(f"{key} must be a whole number")


def _double(value: object) -> float:
    try:
        return float("nan" if value is None else str(value))  # JavaScript writes NaN and the infinities as null
    except ValueError:
        pass
    raise malformed("doubleValue must be a number")


def success(rejected: int, message: str) -> bytes:
    return to_json({"partialSuccess": {"rejectedSpans": str(rejected), "errorMessage": message}} if message else {})


def failure(message: str) -> bytes:
    """A google.rpc.Status."""
    return to_json({"message": message})
