"""JSON and JSON Lines as reporters send them, with numbers kept exact."""

import json
import re
from collections.abc import Sequence
from decimal import Decimal
from itertools import islice
from typing import Any

from pilot.core.errors import RefusedError, TooLargeError
from pilot.core.records.reports import MAX_RECORDS

# 16 MiB of the shortest steps has 1.7 million. Parsed, a value takes many times the memory of its text.
MAX_VALUES = 2_000_000
_MAX_KEYS = 10_000
_SLICE_BYTES = 2**16
_LINE = re.compile(rb"\S[^\r\n]*")


def _exact_float(spelling: str) -> float | Decimal:
    number = float(spelling)
    if repr(number) == spelling:
        return number
    try:
        exact = Decimal(spelling)
    except ArithmeticError:
        return Decimal("Infinity")  # an exponent past any limit; the record's own validation refuses it
    return number if Decimal(repr(number)) == exact else exact


def _bounded_int(spelling: str) -> int | Decimal:
    # int() raises on thousands of digits, which would cost the other records of the request.
    return int(spelling) if len(spelling) < 400 else Decimal(spelling)


def _bounded_object(members: dict[str, Any]) -> dict[str, Any]:
    # Validation would describe each unknown key, at a kilobyte apiece.
    if len(members) > _MAX_KEYS:
        raise TooLargeError("too_many_keys", f"a JSON object holds at most {_MAX_KEYS:,} keys")
    return members


_decoder = json.JSONDecoder(parse_float=_exact_float, parse_int=_bounded_int, object_hook=_bounded_object)


def parse_json(document: bytes | str) -> Any:
    """Raises RefusedError with the position of the fault, never its text."""
    if len(document) > MAX_VALUES:
        _require_few_values([document.encode(errors="replace") if isinstance(document, str) else document])
    try:
        return _decoder.decode(document if isinstance(document, str) else document.decode("utf-8-sig"))
    except json.JSONDecodeError as error:
        rule, message = "invalid_json", f"is not valid JSON: {error.msg} at line {error.lineno}, column {error.colno}"
        if error.msg == "Extra data" and error.colno == 1:
            message += "; for one record a line, say that it is JSON Lines (application/x-ndjson)"
    except UnicodeDecodeError:
        rule, message = "invalid_encoding", "is not UTF-8"
    except RecursionError:
        rule, message = "too_deep", "is nested too deeply"
    raise RefusedError(rule, message)


def parse_records(body: bytes, *, lines: bool) -> list[Any]:
    """The records of a request. A line that is not JSON stands in the list as its RefusedError."""
    if lines:
        records: list[Any] = [line[0] for line in islice(_LINE.finditer(body), MAX_RECORDS + 1)]
    else:
        parsed = parse_json(body)
        records = parsed if isinstance(parsed, list) else [parsed]
    if len(records) > MAX_RECORDS:
        raise TooLargeError("too_many_records", f"a request holds at most {MAX_RECORDS:,} records")
    if not lines:
        return records
    if len(body) > MAX_VALUES:
        _require_few_values(records)
    return [_parse_line(line) for line in records]


def _require_few_values(documents: Sequence[bytes]) -> None:
    """Counts the commas and opening brackets outside strings, a slice at a time, and builds nothing."""
    count = 0
    for document in documents:
        text = document.replace(b"\\\\", b"").replace(b'\\"', b"")  # each quote that is left opens or closes a string
        quotes = 0
        for start in range(0, len(text), _SLICE_BYTES):
            parts = text[start : start + _SLICE_BYTES].split(b'"')
            count += sum(map(b"".join(parts[quotes % 2 :: 2]).count, b",[{"))
            quotes += len(parts) - 1
            if count > MAX_VALUES:
                limits = f"{MAX_VALUES:,} JSON values and {MAX_RECORDS:,} records"
                raise TooLargeError("too_many_values", f"a request holds at most {limits}")


def _parse_line(line: bytes) -> Any:
    try:
        parsed = parse_json(line)
    except RefusedError as refusal:
        return RefusedError(refusal.rule, refusal.message.replace("line 1, ", ""))
    if isinstance(parsed, list):
        return RefusedError("not_an_object", "is an array; send one as application/json, not as JSON Lines")
    return parsed
