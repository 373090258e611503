"""Turns a row of any format into what the API takes as an observation. Validation comes after."""

import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any, TypeVar

from pilot.core.errors import RefusedError
from pilot.core.times import format_time
from pilot.core.validation.values import MAX_DURATION_MS, checked_ref
from pilot.formats.reports.cells import NULLS, cell_value
from pilot.formats.reports.dates import Clock
from pilot.formats.reports.keys import FIELD_PREFIX, NESTED_KEYS, RUN_KEYS, fold
from pilot.formats.reports.layout import Layout, advice_for_missing
from pilot.formats.reports.numbers import Numbers
from pilot.formats.reports.options import ImportOptions
from pilot.formats.reports.run_ids import START_NAMES, RunIdTemplate

T = TypeVar("T")

_REQUIRED = ("run_id", "status", "side", "project_id", "automation_id")
_ROUNDED_ID = re.compile(r"\d[.,]\d+E\+\d\d")
# A spreadsheet saves `true` as TRUE, and Python's csv module as True. A boolean equals any of its spellings.
_BOOLEANS = {"TRUE": True, "True": True, "FALSE": False, "False": False}


class Shaper:
    """Shapes one file's rows, and counts what the person should be told about them."""

    def __init__(self, options: ImportOptions, *, is_table: bool, is_temporal: bool) -> None:
        self.clock = Clock(options.zone, options.date_order)
        self.numbers = Numbers(options.decimal_mark)
        self.timeless = 0
        self.has_read_null = False
        self.overruled: Counter[str] = Counter()
        self._options = options
        self._is_table = is_table
        self._is_temporal = is_temporal

    def survey(self, cells: dict[str, Any], layout: Layout, line: int) -> None:
        for column in layout.times:
            self.clock.survey(cells.get(column), line)
        if self._is_table:
            for column in layout.numbers:
                self.numbers.survey(cells.get(column))

    def shape(self, cells: dict[str, Any], layout: Layout) -> dict[str, Any]:
        if self._is_table:
            cells = self._values_of(cells, layout)
        values = {
            key: value for key, column in layout.sources.items() if (value := cells.get(column)) not in ("", None)
        }
        for key, default in self._options.defaults.items():
            own = str(values.setdefault(key, default))
            if key == "side" and own.lower() != default.lower():
                advice = "is not the side given by --side; leave that out for a file that holds both sides"
                raise RefusedError("side_conflict", advice, key)
            if key != "side" and own != default:
                self.overruled[key] += 1
        if self._is_temporal and "workflow" in values:
            values.setdefault("automation_id", values["workflow"])
        time = self._convert(values)
        if self._options.run_id:
            self._build_run_id(self._options.run_id, values, cells, layout, time)
        for key in _REQUIRED:
            if key not in values:
                raise RefusedError("required", advice_for_missing(key), key)
        self.timeless += time is None
        return self._nested(values)

    def _values_of(self, cells: dict[str, str], layout: Layout) -> dict[str, str]:
        values = {}
        for column, key in layout.kept.items():
            if (text := cells.get(column)) in NULLS:
                self.has_read_null = True
            elif text:
                values[column] = cell_value(text, key)
        return values

    def _convert(self, values: dict[str, Any]) -> datetime | None:
        """Reads the keys that are not text, in place, and returns the time."""
        if isinstance(side := values.get("side"), str):
            values["side"] = side.lower()
        if isinstance(count := values.get("attempt_count"), str):
            values["attempt_count"] = _about("attempt_count", self.numbers.count, count)
        elif isinstance(count, float) and count.is_integer():  # as pandas writes a column that has gaps
            values["attempt_count"] = int(count)
        if isinstance(duration := values.get("duration_ms"), str):
            values["duration_ms"] = _about("duration_ms", self.numbers.milliseconds, duration)
        if isinstance(steps := values.get("steps"), list):
            for step in steps:
                if isinstance(step, dict) and step.get("completed_at"):
                    completed = _about("steps.completed_at", self.clock.read, step["completed_at"])
                    step["completed_at"] = completed and format_time(completed)
        time = _about("observed_at", self.clock.read, values.pop("observed_at")) if "observed_at" in values else None
        if time:
            values["observed_at"] = format_time(time)
        return time

    def _build_run_id(
        self,
        template: RunIdTemplate,
        values: dict[str, Any],
        cells: dict[str, Any],
        layout: Layout,
        end: datetime | None,
    ) -> None:
        def text_of(name: str) -> str:
            if name in layout.in_template:
                value = cells.get(layout.in_template[name])
            else:
                known = {**values, **{FIELD_PREFIX + key: item for key, item in _fields_of(values).items()}}
                value = next((item for key, item in known.items() if fold(key) == name), None)
            if value in ("", None) or isinstance(value, dict | list):
                raise RefusedError("required", f"needs a value for {template.names[name]}, by --run-id", "run_id")
            return self._whole_id(str(value))

        def time_of(name: str) -> datetime:
            if name in START_NAMES and name not in layout.in_template and end:
                duration = values.get("duration_ms", 0)
                is_usable = not isinstance(duration, dict | list)
                took = float(duration) if is_usable and 0 <= duration <= MAX_DURATION_MS else 0
                time: datetime | None = end - timedelta(milliseconds=took)
            else:
                time = _about("run_id", self.clock.read, text_of(name), f"needs {template.names[name]}, which ")
            if time is None:
                raise RefusedError("required", f"needs a time for {template.names[name]}, by --run-id", "run_id")
            return time.astimezone(self.clock.zone)

        built = template.fill(text_of, time_of, layout.starts)
        # The id that the file came with is the system's own. It is kept if it may be, and costs nothing if not.
        if (own := values.get("run_id")) and str(own) != built:
            with suppress(RefusedError):
                values.setdefault("trace_id", checked_ref(str(own)))
        values["run_id"] = built

    def _whole_id(self, text: str) -> str:
        if self._is_table and "E+" in text and _ROUNDED_ID.fullmatch(text):
            advice = "was rounded by a spreadsheet, so different ids look alike; format the column as text"
            raise RefusedError("rounded_id", advice, "run_id")
        return text

    def _nested(self, values: dict[str, Any]) -> dict[str, Any]:
        run: dict[str, Any] = {}
        fields: dict[str, Any] = {}
        record: dict[str, Any] = {"run": run}
        for key, value in values.items():
            if key.startswith(FIELD_PREFIX):
                if self._is_table:
                    value = _BOOLEANS[value] if value in _BOOLEANS else self.numbers.field(value)
                fields[key.removeprefix(FIELD_PREFIX)] = value
            else:
                # A database's JSON export writes a numeric id as a number.
                is_numeric_text = type(value) is int and key not in ("attempt_count", "duration_ms", *NESTED_KEYS)
                (run if key in RUN_KEYS else record)[key] = str(value) if is_numeric_text else value
        if self._is_table:
            self._whole_id(run["run_id"])
        if fields and isinstance(record.get("fields", {}), dict):
            record["fields"] = fields | record.get("fields", {})
        return record


def _fields_of(values: dict[str, Any]) -> dict[str, Any]:
    fields = values.get("fields")
    return fields if isinstance(fields, dict) else {}


def _about(field: str, read: Callable[[Any], T], value: Any, preface: str = "") -> T:
    try:
        return read(value)
    except RefusedError as refusal:
        raise RefusedError(refusal.rule, preface + refusal.message, field) from None
