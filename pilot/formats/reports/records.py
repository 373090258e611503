"""Turns a row of any format into what the API takes as an observation. Validation comes after."""

import json
import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any, TypeVar

from pilot.core.errors import RefusedError
from pilot.core.records.statuses import one_word_status
from pilot.core.times import format_time
from pilot.core.validation.values import MAX_DURATION_MS, checked_ref
from pilot.formats.reports.columns import ColumnMap, advice_for_missing
from pilot.formats.reports.keys import FIELD_PREFIX, NESTED_KEYS, RUN_KEYS, TAG_PREFIX, fold
from pilot.formats.reports.options import ImportOptions
from pilot.formats.reports.readers.base import FormatReader
from pilot.formats.reports.run_ids import START_NAMES, TIME_FORMAT, RunIdTemplate
from pilot.formats.reports.values.dates import NO_ZONE

T = TypeVar("T")

_REQUIRED = ("run_id", "status", "side", "project_id", "automation_id")
_BREAK = re.compile(r"[\n\r\t\v\f\x85]")
_NAMING = ("run_id", "side", "project_id", "automation_id")


class RecordBuilder:
    """Builds one file's records, and counts what the person should be told about them."""

    def __init__(self, options: ImportOptions, reader: FormatReader) -> None:
        self.without_time = 0
        self.overruled: Counter[str] = Counter()
        self._options = options
        self._reader = reader
        self._value_reader = reader.values

    def build(self, cells: dict[str, Any], column_map: ColumnMap) -> dict[str, Any]:
        values, time, overruled = self._values(cells, column_map)
        _require(values, _REQUIRED)
        values["status"] = _about("status", one_word_status, values["status"])
        self.without_time += time is None
        self.overruled.update(overruled)
        return self._nested(values)

    def names(self, cells: dict[str, Any], column_map: ColumnMap) -> dict[str, Any]:
        """The run and side of a row that was refused, read without its other cells."""
        keys = (*_NAMING, "workflow", *(("observed_at", "duration_ms") if self._options.run_id else ()))
        columns = {*map(column_map.by_key.get, keys), *column_map.in_template.values()}
        values, *_ = self._values({column: cell for column, cell in cells.items() if column in columns}, column_map)
        _require(values, _NAMING)
        return self._nested({key: values[key] for key in _NAMING})

    def _values(
        self, cells: dict[str, Any], column_map: ColumnMap
    ) -> tuple[dict[str, Any], datetime | None, list[str]]:
        """By key; the time; and the keys in which the row differs from what was given."""
        cells = self._value_reader.cleaned(cells, column_map)
        values = {
            key: value for key, column in column_map.by_key.items() if (value := cells.get(column)) not in ("", None)
        }
        defaults = self._options.defaults
        overruled = [key for key, default in defaults.items() if str(values.setdefault(key, default)) != default]
        if "side" in overruled and str(values["side"]).lower() != defaults["side"].lower():
            advice = "is not the side given by --side; leave that out for a file that holds both sides"
            raise RefusedError("side_conflict", advice, "side")
        self._reader.fill_in(values)
        time = self._convert(values)
        if self._options.run_id:
            if self._value_reader.lacks_zone(cells, column_map):  # in a pipe, past what was surveyed
                raise RefusedError("no_timezone", f"needs a time, which {NO_ZONE}", "run_id")
            self._build_run_id(self._options.run_id, values, cells, column_map, time)
        return values, time, [key for key in overruled if key != "side"]

    def _convert(self, values: dict[str, Any]) -> datetime | None:
        """Reads the keys that are not text, in place, and returns the time."""
        if isinstance(side := values.get("side"), str):
            values["side"] = side.lower()
        if isinstance(count := values.get("attempt_count"), str):
            values["attempt_count"] = _about("attempt_count", self._value_reader.numbers.count, count)
        elif isinstance(count, float) and count.is_integer():  # as pandas writes a column that has gaps
            values["attempt_count"] = int(count)
        if isinstance(duration := values.get("duration_ms"), str):
            values["duration_ms"] = _about("duration_ms", self._value_reader.numbers.milliseconds, duration)
        _join_summary(values)
        if isinstance(steps := values.get("steps"), list):
            for step in steps:
                _join_summary(step)
                if isinstance(step, dict) and step.get("completed_at"):
                    completed = _about("steps.completed_at", self._value_reader.dates.read, step["completed_at"])
                    step["completed_at"] = completed and format_time(completed)
        time = (
            _about("observed_at", self._value_reader.dates.read, values.pop("observed_at"))
            if "observed_at" in values
            else None
        )
        if time:
            values["observed_at"] = format_time(time)
        return time

    def _build_run_id(
        self,
        template: RunIdTemplate,
        values: dict[str, Any],
        cells: dict[str, Any],
        column_map: ColumnMap,
        end: datetime | None,
    ) -> None:
        def text_of(name: str) -> str:
            if name in column_map.in_template:
                value = cells.get(column_map.in_template[name])
            else:
                known = {**values, **{FIELD_PREFIX + key: item for key, item in _fields_of(values).items()}}
                value = next((item for key, item in known.items() if fold(key) == name), None)
            if value in ("", None) or isinstance(value, dict | list):
                raise RefusedError("required", f"needs a value for {template.names[name]}, by --run-id", "run_id")
            return self._value_reader.run_id(str(value))

        def time_of(name: str) -> datetime:
            if name in START_NAMES and name not in column_map.in_template and end:
                duration = values.get("duration_ms", 0)
                is_usable = not isinstance(duration, dict | list)
                took = float(duration) if is_usable and 0 <= duration <= MAX_DURATION_MS else 0
                time: datetime | None = end - timedelta(milliseconds=took)
            else:
                time = _about(
                    "run_id", self._value_reader.dates.read, text_of(name), f"needs {template.names[name]}, which "
                )
            if time is None:
                raise RefusedError("required", f"needs a time for {template.names[name]}, by --run-id", "run_id")
            return time.astimezone(self._value_reader.dates.zone)

        def part(name: str) -> str:
            return time_of(name).strftime(TIME_FORMAT) if name in self._reader.time_names else text_of(name)

        built = template.fill(part, time_of, column_map.starts)
        # The id that the file came with is the system's own. It is kept if it may be, and costs nothing if not.
        if (own := values.get("run_id")) and str(own) != built:
            with suppress(RefusedError):
                values.setdefault("trace_id", checked_ref(str(own)))
        values["run_id"] = built

    def _nested(self, values: dict[str, Any]) -> dict[str, Any]:
        run: dict[str, Any] = {}
        fields: dict[str, Any] = {}
        tags: dict[str, Any] = {}
        record: dict[str, Any] = {"run": run}
        for key, value in values.items():
            if key.startswith(FIELD_PREFIX):
                fields[key.removeprefix(FIELD_PREFIX)] = self._value_reader.field(value)
            elif key.startswith(TAG_PREFIX):
                tags[key.removeprefix(TAG_PREFIX)] = _about("tags", _tag_value, value)
            else:
                # A database's JSON export writes a numeric id as a number.
                is_numeric_text = type(value) is int and key not in ("attempt_count", "duration_ms", *NESTED_KEYS)
                (run if key in RUN_KEYS else record)[key] = str(value) if is_numeric_text else value
        run["run_id"] = self._value_reader.run_id(run["run_id"])
        for name, found in (("fields", fields), ("tags", tags)):
            if found and isinstance(record.get(name, {}), dict):
                record[name] = found | record.get(name, {})
        return record


def _require(values: dict[str, Any], keys: tuple[str, ...]) -> None:
    for key in keys:
        if key not in values:
            raise RefusedError("required", advice_for_missing(key), key)


def _tag_value(value: Any) -> Any:
    """A tag is a ref, so `North America` is read as a status with spaces is, and a number as its text."""
    return json.dumps(value) if isinstance(value, int | float) else one_word_status(value)


def _join_summary(values: object) -> None:
    """A summary that was wrapped in its cell is the same sentence on one line."""
    if isinstance(values, dict) and isinstance(summary := values.get("safe_summary"), str) and _BREAK.search(summary):
        values["safe_summary"] = " ".join(summary.split())


def _fields_of(values: dict[str, Any]) -> dict[str, Any]:
    fields = values.get("fields")
    return fields if isinstance(fields, dict) else {}


def _about(field: str, read: Callable[[Any], T], value: Any, preface: str = "") -> T:
    try:
        return read(value)
    except RefusedError as refusal:
        raise RefusedError(refusal.rule, preface + refusal.message, field) from None
