"""The field types that records are made of. Every text type checks its shape, then passes the leak screen."""

import math
from datetime import datetime
from decimal import Decimal
from functools import lru_cache
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, PlainValidator, StrictStr, WithJsonSchema

from pilot.core.errors import UnsafeMetadataError
from pilot.core.times import format_time, parse_time
from pilot.core.validation.leaks import screen_field, screen_for_leaks
from pilot.core.validation.shapes import (
    MAX_REF_LENGTH,
    MAX_SUMMARY_LENGTH,
    validate_safe_ref,
    validate_safe_summary,
    validate_step_id,
)

MAX_REFS = 1000
MAX_FIELDS = 100
MAX_TAGS = 10
MAX_STEPS = 1000
MAX_COUNT = 2**31 - 1
MAX_DURATION_MS = 10**13
_MAX_DIGITS = 100

Scalar = str | int | float | bool | None


# Reports repeat most of their values. Only accepted ones are remembered: a cache keeps no exception.
@lru_cache(maxsize=16384)
def checked_ref(ref: str) -> str:
    return screen_for_leaks(validate_safe_ref(ref))


@lru_cache(maxsize=2048)
def checked_summary(summary: str) -> str:
    return screen_for_leaks(validate_safe_summary(summary))


@lru_cache(maxsize=4096)
def checked_step_id(step_id: str) -> str:
    return screen_for_leaks(validate_step_id(step_id))


def _text(value: object) -> str:
    if value is None:
        return ""
    if not isinstance(value, str):
        raise UnsafeMetadataError("not_text", "must be text")
    return str(value)


def _optional_ref(value: object) -> str:
    text = value if type(value) is str else _text(value)
    return checked_ref(text) if text else ""


def _optional_step_id(value: object) -> str:
    text = value if type(value) is str else _text(value)
    return checked_step_id(text) if text else ""


def _summary(value: object) -> str:
    return checked_summary(_text(value))


def _reason(value: object) -> str:
    if reason := checked_summary(_text(value).strip()):
        return reason
    raise UnsafeMetadataError("required", "is required: say why, in one line")


def _scalar(value: object) -> Scalar:
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        return checked_summary(value)
    if isinstance(value, float) and math.isfinite(value):
        return value
    if isinstance(value, int) and abs(value) < 10**_MAX_DIGITS:
        return value
    if isinstance(value, Decimal) and value.is_finite() and abs(value.adjusted()) < _MAX_DIGITS:
        # No float holds this number. It is kept as text that spells it, which compares by the same exact value.
        return int(value) if value == int(value) else checked_summary(f"{value:f}".rstrip("0"))
    raise UnsafeMetadataError(
        "not_a_scalar", f"must be text, a boolean, or a finite number of at most {_MAX_DIGITS} digits"
    )


def _duration(value: object) -> int | float | None:
    if type(value) is int and 0 <= value <= MAX_DURATION_MS:  # nearly every step has one of these
        return value
    if value is None:
        return None
    if isinstance(value, Decimal):
        value = float(value)
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= MAX_DURATION_MS:
        raise UnsafeMetadataError("out_of_range", "must be a number of milliseconds, from 0 to 10^13")
    return int(value) if value == int(value) else value


def _attempts(value: object) -> object:
    # JSON has one kind of number, and a writer that holds all of them as floats spells 1 as 1.0.
    if value is None:
        return 0
    return int(value) if type(value) is float and value.is_integer() else value


def list_of_at_most(limit: int) -> BeforeValidator:
    """Takes null for an empty list, and refuses a long one before any item is looked at."""

    def check(value: Any) -> Any:
        if value is None:
            return ()
        if isinstance(value, list | tuple) and len(value) > limit:
            raise UnsafeMetadataError("too_many", f"must have at most {limit:,} items")
        return value

    return BeforeValidator(check)


def mapping_of_at_most(limit: int) -> BeforeValidator:
    def check(value: Any) -> Any:
        if value is None:
            return {}
        if isinstance(value, dict) and len(value) > limit:
            raise UnsafeMetadataError("too_many", f"must have at most {limit:,} keys")
        return value

    return BeforeValidator(check)


def _screened_in_key_order(fields: dict[str, Any]) -> dict[str, Any]:
    for name, value in fields.items():
        screen_field(name, value)
    # A record's digest must not depend on the order in which a reporter wrote its keys.
    return dict(sorted(fields.items())) if len(fields) > 1 else fields


def _text_schema(limit: int, **more: Any) -> WithJsonSchema:
    return WithJsonSchema({"type": "string", "maxLength": limit, **more})


def _nullable(schema: dict[str, Any]) -> WithJsonSchema:
    return WithJsonSchema({"anyOf": [schema, {"type": "null"}]})


SafeRef = Annotated[StrictStr, AfterValidator(checked_ref), _text_schema(MAX_REF_LENGTH, minLength=1)]
OptionalRef = Annotated[str, BeforeValidator(_optional_ref), _text_schema(MAX_REF_LENGTH)]
SafeSummary = Annotated[str, BeforeValidator(_summary), _text_schema(MAX_SUMMARY_LENGTH)]
Reason = Annotated[str, BeforeValidator(_reason), _text_schema(MAX_SUMMARY_LENGTH, minLength=1)]
StepId = Annotated[StrictStr, AfterValidator(checked_step_id), _text_schema(MAX_REF_LENGTH, minLength=1)]
OptionalStepId = Annotated[str, BeforeValidator(_optional_step_id), _text_schema(MAX_REF_LENGTH)]
Refs = Annotated[tuple[SafeRef, ...], list_of_at_most(MAX_REFS)]
Count = Annotated[int, Field(strict=True, ge=0, le=MAX_COUNT)]
AttemptCount = Annotated[
    Count, BeforeValidator(_attempts), _nullable({"type": "integer", "minimum": 0, "maximum": MAX_COUNT})
]
Duration = Annotated[int | float | None, BeforeValidator(_duration), _nullable({"type": "number", "minimum": 0})]
FieldValue = Annotated[
    Scalar,
    BeforeValidator(_scalar),
    WithJsonSchema({"anyOf": [{"type": kind} for kind in ("string", "number", "boolean", "null")]}),
]
Fields = Annotated[dict[SafeRef, FieldValue], mapping_of_at_most(MAX_FIELDS), AfterValidator(_screened_in_key_order)]
TextFields = Annotated[
    dict[SafeRef, SafeSummary], mapping_of_at_most(MAX_FIELDS), AfterValidator(_screened_in_key_order)
]
Tags = Annotated[dict[SafeRef, SafeRef], mapping_of_at_most(MAX_TAGS), AfterValidator(_screened_in_key_order)]
Time = Annotated[
    datetime | None,
    PlainValidator(parse_time),
    PlainSerializer(format_time, when_used="json-unless-none"),
    _nullable({"type": "string", "format": "date-time"}),
]
