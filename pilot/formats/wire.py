"""JSON and JSON Lines as reporters send them, with numbers kept exact."""

import json
from decimal import Decimal
from typing import Any

from pilot.core.errors import RefusedError, TooLargeError
from pilot.core.records.reports import MAX_RECORDS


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


_decoder = json.JSONDecoder(parse_float=_exact_float, parse_int=_bounded_int)


def parse_json(document: bytes | str) -> Any:
    """Raises RefusedError with the position of the fault, never its text."""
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
        records: list[Any] = [line for line in body.splitlines() if line.strip()]
    else:
        parsed = parse_json(body)
        records = parsed if isinstance(parsed, list) else [parsed]
    if len(records) > MAX_RECORDS:
        raise TooLargeError("too_many_records", f"a request holds at most {MAX_RECORDS:,} records")
    return [_parse_line(line) for line in records] if lines else records


def _parse_line(line: bytes) -> Any:
    try:
        parsed = parse_json(line)
    except RefusedError as refusal:
        return RefusedError(refusal.rule, refusal.message.replace("line 1, ", ""))
    if isinstance(parsed, list):
        return RefusedError("not_an_object", "is an array; send one as application/json, not as JSON Lines")
    return parsed
