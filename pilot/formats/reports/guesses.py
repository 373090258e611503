"""What a column is probably for, and how runs might pair. A guess is only offered: a person sees it, and chooses."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from pilot.formats.reports.columns import START_COLUMNS
from pilot.formats.reports.glances import Column, time_in
from pilot.formats.reports.keys import FIELD_PREFIX, TAG_PREFIX, fold, key_for
from pilot.formats.reports.near_misses import nearest_key

_BY_NAME = {
    "status": re.compile(r"(job|run|task|final|exit|completion|execution)?(status|state|result|outcome)"),
    "run_id": re.compile(r"(ticket|issue)(key|id|no|number)?|key|run"),
    "observed_at": re.compile(r"(end(ed)?|finish(ed)?|complet(ed|ion)|stop(ped)?|closed?)(at|on|time|date)?(utc)?"),
    "trace_id": re.compile(r"(job|run|execution|build)?(id|no\.?|number|#)"),
    "attempt_count": re.compile(r"attempts?|tries|trynumber"),
    "duration_ms": re.compile(r"(duration|elapsed|runtime|took)(time)?\(?(ms|millis|milliseconds)?\)?"),
}
_IN_MILLISECONDS = re.compile(r"(ms|millis|milliseconds)\)?$")
_FIELD_WORDS = {"rows", "records", "lines", "items", "count", "total", "sum", "amount", "cents"}
_TAG_WORDS = {"region", "country", "market", "channel", "kind", "type", "tier", "currency"}
_OF_THE_ENGINE = {"retry", "retries", "attempt", "time", "duration", "cpu", "memory", "error", "run", "trigger", "log"}
_WORD = re.compile(r"[A-Z]?[^\W_A-Z]+|[A-Z]+(?![a-z])")
_SPANS = {"day": "%Y-%m-%d", "hour": "%Y-%m-%dT%H", "minute": "%Y-%m-%dT%H:%M"}


class Pairing(NamedTuple):
    """A way to build a run id from a time."""

    template: str
    label: str
    column: Column
    tells_rows_apart: bool


def name_for(column: Column) -> str:
    """As a field or a tag: `Rows written` is `rows_written`."""
    return "_".join(_WORD.findall(column.label)).lower() or f"column_{column.place}"


def guess_keys(columns: Sequence[Column], taken: Collection[str]) -> dict[str, str]:
    """By name, a key or none for each of one file's columns. No key is given twice, nor one that is `taken`."""
    keys = {column.name: "" for column in columns}
    has_values = any("." in (key_for(column.name) or "") for column in columns)
    for guess in (_as_named, _as_misspelt, _by_name, _as_the_only_time, *([] if has_values else [_as_a_value])):
        for column in columns:
            if not keys[column.name] and (key := guess(column)) and key not in taken and key not in keys.values():
                keys[column.name] = key
    return keys


def _as_named(column: Column) -> str | None:
    return key_for(column.name)


def _as_misspelt(column: Column) -> str | None:
    return nearest_key(column.name)


def _by_name(column: Column) -> str | None:
    name = fold(column.name)
    key = next((key for key, pattern in _BY_NAME.items() if pattern.fullmatch(name)), None)
    if key == "duration_ms" and column.has_numbers and not _IN_MILLISECONDS.search(name):
        return None  # they may be seconds
    return None if key == "observed_at" and not column.could_be_times else key


def _as_the_only_time(column: Column) -> str | None:
    """Where no column says when a run ended. With no time, it would be no evidence."""
    return "observed_at" if column.has_times else None


def _as_a_value(column: Column) -> str | None:
    words = set(name_for(column).split("_"))
    if words & _OF_THE_ENGINE:
        return None
    if words & _FIELD_WORDS and column.has_numbers:
        return FIELD_PREFIX + name_for(column)
    return TAG_PREFIX + name_for(column) if words <= _TAG_WORDS else None


def pairings(columns: Sequence[Column], keys: Mapping[str, str], date_order: str) -> list[Pairing]:
    """The start first, and the longest span first. `{start}` suits the other side's file too."""
    by_name = {fold(column.name): column for column in columns}
    start = next((by_name[name] for name in START_COLUMNS if name in by_name), None)
    named = {"start": start} if start and start.could_be_times else {}
    for column in columns:
        is_time = column.has_times or keys[column.name] == "observed_at"
        if is_time and column is not start and column.label == column.name and not set(column.name) & set("{}:![]"):
            named[column.name] = column
    jobs = next((column.cells for column in columns if keys[column.name] == "automation_id"), None)
    found = []
    for name, column in named.items():
        times = [(jobs and jobs[row], time_in(cell, date_order)) for row, cell in enumerate(column.cells)]
        for span, spelling in _SPANS.items():
            ids = [(job, time.strftime(spelling)) for job, time in times if time]
            # Now and then a run is tried again on its day.
            are_apart = len(set(ids)) > 0.8 * len(ids)
            found.append(Pairing(f"{{{name}:{spelling}}}", f"The {span} of {column.label}", column, are_apart))
    return found
