"""A list page's filters, as typed: one that is refused does not cost the others."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from django.http import QueryDict

from pilot.core.errors import Problem, RefusedError
from pilot.core.times import DAY
from pilot.web.filters import moment_ns
from pilot.web.inputs import R, typed_values


def read_filters(model: type[R], data: QueryDict) -> tuple[R, Sequence[Problem]]:
    """The filters that are valid, and what is wrong with the others."""
    values = typed_values(model, data)
    try:
        return model.model_validate(values), ()
    except RefusedError as refusal:
        problems = refusal.problems
    valid: dict[str, Any] = {}
    for name, value in values.items():
        with suppress(RefusedError):
            model.model_validate(valid | {name: value})
            valid[name] = value
    return model.model_validate(valid), problems


class TimeBound(NamedTuple):
    lookup: str
    time_ns: int


def time_bounds(since: str, until: str) -> list[TimeBound]:
    """From one date and before the same one can only mean that day."""
    is_one_day = since == until and len(since) == len("2026-06-10")
    bounds = [TimeBound("gte", moment_ns(since))] if since else []
    return bounds + ([TimeBound("lt", moment_ns(until) + DAY * is_one_day)] if until else [])
