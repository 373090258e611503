"""A keyed hash of a Python value, so that two sides can compare results that neither may send."""

import dataclasses
import hashlib
import hmac
from collections import deque
from collections.abc import Iterable, Mapping, Set
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from io import BytesIO, StringIO
from logging import Logger
from pathlib import PurePath
from types import BuiltinFunctionType, FunctionType, ModuleType
from uuid import UUID

from pydantic import BaseModel

from pilot.core.errors import RefusedError

_ADVICE = "turn it into numbers, text, lists and dicts first, as an experiment's `normalize` can"
_ATOMS = (str, int, float, complex, Decimal, Fraction, bytes, bytearray, date, time, timedelta, UUID, PurePath)


def keyed_hash(value: object, key: str | bytes) -> str:
    """32 hex digits of an HMAC-SHA-256. Without the key, nobody can find a short value by trying them all.

    Equal numbers hash alike, as do lists and tuples, and dicts or sets in any order. A value whose content cannot be
    read without using it up or guessing, such as a generator or a plain object, raises RefusedError.
    """
    try:
        encoded = _encode(value)
    except RecursionError:
        raise RefusedError("unhashable_result", f"the value holds itself, or is nested too deeply; {_ADVICE}") from None
    return hmac.digest(key.encode() if isinstance(key, str) else key, encoded, "sha256").hex()[:32]


def state_hash(value: object, key: str | bytes) -> str:
    """Of any value, to tell whether it has changed, or two have changed alike. It uses nothing up, and loads nothing.

    An object counts by its attributes. One that shows none, such as a lock or a file, counts by its class alone.
    """
    return keyed_hash(_state(value, {}), key)


def _state(value: object, seen: dict[int, tuple[object, bytes]]) -> bytes:
    if value is None or isinstance(value, _ATOMS):
        return _encode(value)
    if isinstance(value, type | FunctionType | BuiltinFunctionType | ModuleType):
        return _tagged(b"f", value.__name__)
    if isinstance(value, Logger):  # a copy shares it, and it leads to every other
        return _tagged(b"f", value.name)
    if id(value) not in seen:
        seen[id(value)] = value, b"itself"  # the value is held, so that its id is not used again
        seen[id(value)] = value, _tagged(b"h", hashlib.sha256(_content(value, seen)).digest())
    return seen[id(value)][1]


def _content(value: object, seen: dict[int, tuple[object, bytes]]) -> bytes:
    match value:
        case list() | tuple() | deque():
            return _tagged(b"l", b"".join([_state(item, seen) for item in value]))
        case dict():
            return _unordered(b"m", [_state(key, seen) + _state(item, seen) for key, item in value.items()])
        case set() | frozenset():
            return _unordered(b"u", [_state(item, seen) for item in value])
        case BaseException():
            return _object(value, _state((value.args, vars(value)), seen))
        case BytesIO() | StringIO() if not value.closed:
            return _object(value, value.getvalue())
    parts: object = None
    with suppress(Exception):
        # Not the class's own `__getstate__`, which for a lazy query would run it.
        parts = object.__getstate__(value) if hasattr(value, "__dict__") else value.__reduce_ex__(4)[1:3]
    return _object(value, _state(parts, seen))


def _tagged(tag: bytes, content: str | bytes) -> bytes:
    data = content.encode("utf-8", "surrogatepass") if isinstance(content, str) else content
    return b"%s%d:%s" % (tag, len(data), data)


def _unordered(tag: bytes, parts: Iterable[bytes]) -> bytes:
    return _tagged(tag, b"".join(sorted(parts)))


def _object(value: object, content: object) -> bytes:
    # The class's name counts: `Approved()` is not `Declined()`. Its module does not, as a rewrite has its own.
    return _tagged(b"o", _encode([type(value).__name__, content]))


def _number(value: int | float | Decimal) -> str:
    exact = Decimal(value)
    if not exact.is_finite():
        return str(exact)
    sign, digits, exponent = exact.as_tuple()
    significant = "".join(map(str, digits)).rstrip("0")
    return f"{'-' * sign}{significant}e{int(exponent) + len(digits) - len(significant)}" if significant else "0"


def _encode(value: object) -> bytes:
    match value:
        case None | bool():
            return _tagged(b"c", repr(value))
        case str():
            return _tagged(b"s", value)
        case int() | float() | Decimal():
            return _tagged(b"n", _number(value))
        case bytes() | bytearray() | memoryview():
            return _tagged(b"b", bytes(value))
        case list() | tuple():
            return _tagged(b"l", b"".join(map(_encode, value)))
        case Mapping():
            return _unordered(b"m", (_encode(key) + _encode(item) for key, item in value.items()))
        case Set():
            return _unordered(b"u", map(_encode, value))
        case datetime():
            return _tagged(b"t", (value if value.utcoffset() is None else value.astimezone(UTC)).isoformat())
        case date() | time() | timedelta() | UUID() | PurePath() | Fraction() | complex():
            return _object(value, str(value))
        case Enum():
            return _object(value, value.value)
        case BaseModel():
            return _object(value, dict(value))
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return _object(value, {f.name: getattr(value, f.name) for f in dataclasses.fields(value) if f.compare})
    raise RefusedError("unhashable_result", f"the value is of a type that has no stable hash; {_ADVICE}")
