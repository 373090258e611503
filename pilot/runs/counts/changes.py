"""Collects new-minus-old for a batch of runs, and writes it to every count at once."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from operator import add, attrgetter
from typing import Any, NamedTuple

from django.db.models import Model

from pilot.core.times import HOUR
from pilot.runs.counts.contributions import StepItem, bin_of, marks_of, rules_in, segment_columns, step_items
from pilot.runs.counts.rates import rate_items
from pilot.runs.models import (
    DivergenceCount,
    DivergenceSegmentCount,
    DurationCount,
    RateCount,
    RuleCount,
    RunCount,
    RunMark,
    SegmentCount,
    Span,
    StepOkCount,
    StepTally,
)
from pilot.runs.models.counts import BUCKET_KEY
from pilot.runs.models.measures import COMPARED, NO_VERSION, SCHEME, UNDATED_VERSION, Measure
from pilot.runs.models.state import RunState, Sides
from pilot.storage import bulk

Key = tuple[Any, ...]
Cell = tuple[int, int, int]  # an automation, an hour and a version

RUN_COUNTS = (*(measure.column for measure in Measure), "output_sum", "output_squares")
_VERDICTS = ("excused", "mismatch")
# Plain numbers, as arithmetic on flags is slow.
_COMPARED, _UNDATED = COMPARED.value, Measure.UNDATED.value


class _Shared(NamedTuple):
    """The columns that many runs of a batch have in common. What depends on these alone is worked out once for all."""

    measures: int
    verdict: str
    current_version_id: int | None
    shadow_version_id: int | None
    divergence_id: int | None
    segment_ids: str | None
    rates_json: str | None


_shared_columns = attrgetter(*_Shared._fields)
_Alike = list[tuple[Cell, _Shared, int]]  # with how many more such runs there are now


class CountChanges:
    """Write it once the runs themselves are stored or removed."""

    def __init__(self) -> None:
        self._alike: Counter[tuple[Cell, Key]] = Counter()  # by their `_Shared` columns
        # Each is keyed by a cell, and then by what it counts.
        self._outputs: defaultdict[Cell, list[int]] = defaultdict(lambda: [0, 0])
        self._current_times: defaultdict[Key, int] = defaultdict(int)
        self._durations: defaultdict[Key, int] = defaultdict(int)
        self._ok_steps: Counter[Key] = Counter()
        self._rules: Counter[Key] = Counter()
        # For all time.
        self._steps: dict[int, list[StepItem]] = {1: [], -1: []}
        self._divergences: Counter[int] = Counter()
        self._unmarked: list[int] = []
        self._marks: list[Key] = []

    def add(self, run: RunState, sides: Sides) -> None:
        if run.divergence_id:
            self._divergences[run.divergence_id] += 1
        for mark in marks_of(run, self._count(run, sides, 1)):
            self._marks.append((run.id, run.automation_id, run.time_ns, *mark))

    def subtract(self, run: RunState, sides: Sides) -> None:
        """A run that an earlier scheme counted is in none of these counts, but has its divergence and its marks."""
        if run.divergence_id:
            self._divergences[run.divergence_id] -= 1
        if run.scheme != SCHEME or marks_of(run, self._count(run, sides, -1)):
            self._unmarked.append(run.id)

    def _count(self, run: RunState, sides: Sides, sign: int) -> list[StepItem]:
        version = UNDATED_VERSION if run.measures & _UNDATED else run.shadow_version_id or NO_VERSION
        cell = (run.automation_id, run.time_ns // HOUR, version)
        self._alike[cell, _shared_columns(run)] += sign
        shadow_steps = step_items(run.shadow_version_id, sides[1])
        steps = step_items(run.current_version_id, sides[0]) + shadow_steps
        self._steps[sign] += steps
        if not run.measures & _COMPARED:
            return steps

        self._current_times[cell, run.current_ns] += sign
        if run.output_hash is not None:
            sums = self._outputs[cell]
            sums[0] += sign * run.output_hash
            sums[1] += sign * run.output_hash**2
        if run.current_duration_ms is not None and run.shadow_duration_ms is not None:
            self._durations[cell, bin_of(run.current_duration_ms), "current"] += sign
            self._durations[cell, bin_of(run.shadow_duration_ms), "shadow"] += sign
        if shadow_steps:
            self._ok_steps[cell, tuple([step_id for _, step_id, metric, _ in shadow_steps if metric == "ok"])] += sign
        if run.differences_json:
            for rule_id in rules_in(run.differences_json):
                self._rules[cell, rule_id, run.verdict] += sign
        return steps

    def write(self) -> None:
        alike = [(cell, _Shared(*columns), n) for (cell, columns), n in self._alike.items() if n]
        self._write_run_counts(alike)
        self._write_current_times()
        _write_divergence_counts(alike)
        _write_segments(alike)
        _write_rates(alike)
        _write_versions(alike)
        _add(DurationCount, (*BUCKET_KEY, "bin"), ("current", "shadow"), _by_bucket(self._durations))
        _add(RuleCount, (*BUCKET_KEY, "rule_id"), _VERDICTS, _by_bucket(self._rules, all_time=True))
        self._write_steps()
        _add_by_id("runs_divergence", "count", self._divergences)
        if self._unmarked:
            bulk.execute("DELETE FROM runs_runmark WHERE run_id IN ({})", self._unmarked)
        bulk.insert(RunMark, ("run_id", "automation_id", "time_ns", "kind", "ref", "key", "earlier_ns"), self._marks)

    def _write_steps(self) -> None:
        ok_steps: Counter[Key] = Counter()
        for (cell, step_ids), n in self._ok_steps.items():
            ok_steps.update({(cell, step_id, "n"): n for step_id in step_ids})
        _add(StepOkCount, (*BUCKET_KEY, "step_id"), ("n",), _by_bucket(ok_steps))
        steps = Counter(self._steps[1])
        steps.subtract(Counter(self._steps[-1]))
        bulk.add_counts(StepTally, ("version_id", "step_id", "metric", "bin"), [(*k, n) for k, n in steps.items() if n])

    def _write_run_counts(self, alike: _Alike) -> None:
        by_cell: defaultdict[Cell, list[int]] = defaultdict(lambda: [0] * len(RUN_COUNTS))
        for cell, run, n in alike:
            for place in _places_of(run.measures):
                by_cell[cell][place] += n
        for cell, sums in self._outputs.items():
            by_cell[cell][-2:] = sums
        rows: dict[Key, list[int]] = {}
        for cell, counts in by_cell.items():
            for key in _buckets_of(cell, all_time=True):
                rows[key] = list(map(add, rows[key], counts)) if key in rows else counts
        bulk.add_counts(
            RunCount, BUCKET_KEY, [(*key, *counts) for key, counts in rows.items() if any(counts)], RUN_COUNTS
        )

    def _write_current_times(self) -> None:
        """An hour's earliest and latest cannot be subtracted from. If one of them left, the hour is read again."""
        came: defaultdict[Cell, list[int]] = defaultdict(list)
        left: defaultdict[Cell, list[int]] = defaultdict(list)
        for (cell, time_ns), n in self._current_times.items():
            if n:
                (came if n > 0 else left)[cell].append(time_ns)
        this_hour = f"automation_id = %s AND span = {Span.HOUR.value} AND bucket = %s AND version = %s"
        bulk.execute_many(
            "UPDATE runs_runcount SET"
            " oldest_current_ns = CASE WHEN oldest_current_ns < %s THEN oldest_current_ns ELSE %s END,"
            " newest_current_ns = CASE WHEN newest_current_ns > %s THEN newest_current_ns ELSE %s END"
            f" WHERE {this_hour}",
            [(min(times), min(times), max(times), max(times), *cell) for cell, times in came.items() if cell[2] > 0],
        )
        bulk.execute_many(
            "UPDATE runs_runcount SET (oldest_current_ns, newest_current_ns) = (SELECT MIN(current_ns), MAX(current_ns)"
            " FROM runs_run WHERE shadow_version_id = %s AND time_ns >= %s AND time_ns < %s"
            f" AND measures & {_COMPARED} <> 0 AND measures & {_UNDATED} = 0 AND scheme = {SCHEME})"
            f" WHERE {this_hour} AND (oldest_current_ns >= %s OR newest_current_ns <= %s)",
            [
                (cell[2], cell[1] * HOUR, (cell[1] + 1) * HOUR, *cell, min(times), max(times))
                for cell, times in left.items()
            ],
        )


def _write_divergence_counts(alike: _Alike) -> None:
    runs: Counter[Key] = Counter()
    for cell, run, n in alike:
        if run.divergence_id and run.measures & _COMPARED:
            runs[cell, run.divergence_id, run.verdict] += n
    _add(DivergenceCount, (*BUCKET_KEY, "divergence_id"), _VERDICTS, _by_bucket(runs))


def _write_segments(alike: _Alike) -> None:
    runs: Counter[int] = Counter()
    by_cell: Counter[Key] = Counter()
    by_divergence: Counter[Key] = Counter()
    for cell, run, n in alike:
        for segment_id in map(int, (run.segment_ids or "").split()):
            runs[segment_id] += n
            for column in segment_columns(run.measures):
                by_cell[cell, segment_id, column] += n
            if run.divergence_id:
                by_divergence[cell[0], run.divergence_id, segment_id, "n"] += n
    _add(SegmentCount, (*BUCKET_KEY, "segment_id"), SegmentCount.COUNTS, _by_bucket(by_cell, all_time=True))
    _add(DivergenceSegmentCount, ("automation_id", "divergence_id", "segment_id"), ("n",), by_divergence)
    _add_by_id("runs_segment", "run_count", runs)


def _write_rates(alike: _Alike) -> None:
    pairs: Counter[tuple[int, str]] = Counter()
    for cell, run, n in alike:
        if run.rates_json:
            pairs[cell[0], run.rates_json] += n
    changes: Counter[Key] = Counter()
    for (automation_id, rates_json), n in pairs.items():
        for item in rate_items(rates_json) if n else ():
            changes[automation_id, *item] += n
    _add(RateCount, RateCount.KEY, RateCount.COUNTS, changes)


def _write_versions(alike: _Alike) -> None:
    runs: Counter[int] = Counter()
    for _, run, n in alike:
        for version_id in filter(None, (run.current_version_id, run.shadow_version_id)):
            runs[version_id] += n
    _add_by_id("runs_reportedversion", "run_count", runs)


@lru_cache(maxsize=1024)
def _places_of(measures: int) -> list[int]:
    return [place for place, measure in enumerate(Measure) if measures & measure]


@lru_cache(maxsize=1024)
def _buckets_of(cell: Cell, all_time: bool) -> list[Key]:
    automation_id, hour, version = cell
    buckets = [(automation_id, Span.HOUR.value, hour, version), (automation_id, Span.DAY.value, hour // 24, version)]
    return [*buckets, *[(automation_id, Span.ALL.value, 0, NO_VERSION)] * all_time]


def _by_bucket(by_cell: Mapping[Key, int], *, all_time: bool = False) -> Mapping[Key, int]:
    counts: defaultdict[Key, int] = defaultdict(int)
    for key, n in by_cell.items():
        for bucket in _buckets_of(key[0], all_time):
            counts[bucket + key[1:]] += n
    return counts


def _add(model: type[Model], key_columns: Sequence[str], columns: Sequence[str], changes: Mapping[Key, int]) -> None:
    """Each change is keyed by its row's key, and then by its column."""
    rows: defaultdict[Key, list[int]] = defaultdict(([0] * len(columns)).copy)
    for key, n in changes.items():
        if n:
            rows[key[:-1]][columns.index(key[-1])] = n
    bulk.add_counts(model, key_columns, [(*key, *counts) for key, counts in rows.items()], columns)


def _add_by_id(table: str, column: str, changes: Mapping[int, int]) -> None:
    rows = [(n, pk) for pk, n in changes.items() if n]
    bulk.execute_many(f"UPDATE {table} SET {column} = {column} + %s WHERE id = %s", rows)
