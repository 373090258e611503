"""Counts an automation's runs over any period, exactly: whole days, whole hours, and the runs of its edge hours."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.db.models import Model

from pilot.core.times import DAY, HOUR
from pilot.runs.counts.changes import RUN_COUNTS
from pilot.runs.counts.contributions import bin_of, rules_in, segment_columns
from pilot.runs.models import DivergenceCount, DurationCount, RuleCount, RunCount, SegmentCount, Span, StepOkCount
from pilot.runs.models.measures import COMPARED, NO_VERSION, UNDATED_VERSION, Measure
from pilot.storage import bulk

NO_END = (2**63 // DAY - 1) * DAY
_VERSION = (
    f"CASE WHEN measures & {Measure.UNDATED.value} <> 0 THEN {UNDATED_VERSION}"
    f" ELSE COALESCE(shadow_version_id, {NO_VERSION}) END"
)


class Totals(Counter[str]):
    """By the column of RunCount."""

    def of(self, measures: Measure) -> int:
        """Runs with any of `measures`, which must exclude one another."""
        return sum(self[measure.column] for measure in measures)

    @property
    def are_outputs_constant(self) -> bool:
        return self.of(Measure.HAS_OUTPUT) * self["output_squares"] == self["output_sum"] ** 2


class FoundRun(NamedTuple):
    id: int
    time_ns: int
    shadow_version_id: int | None
    measures: int
    first_ns: int | None


@dataclass(frozen=True)
class Period:
    """`versions` narrows it to those of the shadow. With none, `dated` leaves out only the undated runs."""

    automation_id: int
    start_ns: int
    end_ns: int = NO_END
    versions: Collection[int] | None = None
    dated: bool = False

    def by_version(self) -> dict[int, Totals]:
        totals: dict[int, Totals] = defaultdict(Totals)
        for version, *counts in self._counted(RunCount, ["version"], RUN_COUNTS):
            totals[version].update(dict(zip(RUN_COUNTS, map(int, counts), strict=True)))
        sums = "COUNT(*), SUM(output_hash), SUM(CAST(output_hash AS bigint) * output_hash)"
        for version, measures, n, *outputs in self._at_the_edges(f"{_VERSION}, measures, {sums}", "GROUP BY 1, 2"):
            totals[version].update({measure.column: n for measure in Measure(measures)})
            totals[version].update(output_sum=int(outputs[0] or 0), output_squares=int(outputs[1] or 0))
        return totals

    def durations(self) -> tuple[Counter[int], Counter[int]]:
        """Each side's, by bin."""
        sides: tuple[Counter[int], Counter[int]] = Counter(), Counter()
        for bin_number, *counts in self._counted(DurationCount, ["bin"], ("current", "shadow")):
            for side, n in zip(sides, counts, strict=True):
                side[bin_number] += int(n)
        timed = f"AND {_has(COMPARED)} AND current_duration_ms IS NOT NULL AND shadow_duration_ms IS NOT NULL"
        for durations in self._at_the_edges("current_duration_ms, shadow_duration_ms", timed):
            for side, duration in zip(sides, durations, strict=True):
                side[bin_of(duration)] += 1
        return +sides[0], +sides[1]

    def runs_by_divergence(self, verdicts: Measure = Measure.EXCUSED | Measure.MISMATCH) -> Counter[int]:
        runs: Counter[int] = Counter()
        grouped = f"AND divergence_id + 0 > 0 AND {_has(verdicts)} GROUP BY divergence_id + 0, 1"
        for divergence_id, *counts in (
            *self._counted(DivergenceCount, ["divergence_id"], [verdict.column for verdict in verdicts]),
            *self._at_the_edges("divergence_id, COUNT(*)", grouped),
        ):
            runs[divergence_id] += int(sum(counts))
        return +runs

    def excused_by_rule(self) -> Counter[int]:
        runs = Counter({rule_id: int(n) for rule_id, n in self._counted(RuleCount, ["rule_id"], ["excused"])})
        for differences, n in self._at_the_edges(
            "differences_json, COUNT(*)", f"AND {_has(Measure.EXCUSED)} GROUP BY 1"
        ):
            runs.update(dict.fromkeys(rules_in(differences), n))
        return +runs

    def by_segment(self) -> defaultdict[int, Counter[str]]:
        """By the segment's id, and the column of SegmentCount."""
        found: defaultdict[int, Counter[str]] = defaultdict(Counter)
        for segment_id, *counts in self._counted(SegmentCount, ["segment_id"], SegmentCount.COUNTS):
            found[segment_id].update(dict(zip(SegmentCount.COUNTS, map(int, counts), strict=True)))
        tagged = "AND segment_ids IS NOT NULL GROUP BY 1, 2"
        for segment_ids, measures, n in self._at_the_edges("segment_ids, measures, COUNT(*)", tagged):
            for segment_id in segment_ids.split():
                found[int(segment_id)].update(dict.fromkeys(segment_columns(measures), n))
        return found

    def ok_steps_in_whole_hours(self) -> list[tuple[int, str]]:
        """Each with its version. Only the reports can tell of an edge hour."""
        rows = self._counted(StepOkCount, ["version", "step_id"], ["n"])
        return [(version, step_id) for version, step_id, n in rows if n]

    def current_times(self) -> tuple[int, int] | None:
        """The earliest and the latest among the current sides of its compared runs."""
        first_hour, end_hour = self._whole(HOUR)
        ends = bulk.select(
            "SELECT MIN(oldest_current_ns), MAX(newest_current_ns) FROM runs_runcount WHERE automation_id = %s"
            f" AND span = %s AND bucket >= %s AND bucket < %s{self._in_versions('version')}",
            *(self.automation_id, Span.HOUR.value, first_hour, end_hour),
        )
        ends += self._at_the_edges("MIN(current_ns), MAX(current_ns)", f"AND {_has(COMPARED)}")
        times = [time_ns for pair in ends for time_ns in pair if time_ns is not None]
        return (min(times), max(times)) if times else None

    def runs_with(self, measures: Measure, limit: int = 1, *, newest_first: bool = True) -> list[FoundRun]:
        """The counts say in which hours to look, so a long stretch of other runs is never walked."""
        direction = "DESC" if newest_first else "ASC"
        runs = " + ".join(f'"{measure.column}"' for measure in measures)
        hours = bulk.select(
            "SELECT DISTINCT bucket FROM runs_runcount WHERE automation_id = %s AND span = %s AND bucket >= %s"
            f" AND bucket <= %s AND {runs} > 0{self._in_versions('version')} ORDER BY bucket {direction} LIMIT %s",
            *(self.automation_id, Span.HOUR.value, self.start_ns // HOUR, self.end_ns // HOUR, limit + 2),
        )
        found: list[FoundRun] = []
        for start_ns, end_ns in _stretches([hour for (hour,) in hours]):
            rows = bulk.select(
                f"SELECT {', '.join(FoundRun._fields)} {self._runs_in} AND {_has(measures)}"
                f" ORDER BY time_ns {direction}, id {direction} LIMIT %s",
                *(self.automation_id, max(start_ns, self.start_ns), min(end_ns, self.end_ns), limit - len(found)),
            )
            found += [FoundRun(*row) for row in rows]
            if len(found) == limit:
                break
        return found

    @property
    def edges(self) -> list[tuple[int, int]]:
        """The stretches that lie in no whole hour."""
        first_hour, end_hour = self._whole(HOUR)
        if first_hour > end_hour:
            return [(self.start_ns, self.end_ns)]
        return [(a, b) for a, b in ((self.start_ns, first_hour * HOUR), (end_hour * HOUR, self.end_ns)) if a < b]

    def _whole(self, length: int) -> tuple[int, int]:
        return -(-self.start_ns // length), self.end_ns // length

    def _in_versions(self, column: str) -> str:
        if self.versions is not None:
            return f" AND {column} IN ({', '.join(str(int(pk)) for pk in self.versions) or 'NULL'})"
        return f" AND {column} <> {UNDATED_VERSION}" if self.dated else ""

    @property
    def _runs_in(self) -> str:
        return (
            "FROM runs_run WHERE automation_id = %s AND time_ns >= %s AND time_ns < %s AND measures IS NOT NULL"
            + self._in_versions(_VERSION)
        )

    def _at_the_edges(self, columns: str, more: str) -> list[tuple[Any, ...]]:
        query = f"SELECT {columns} {self._runs_in} {more}"
        return [row for edge in self.edges for row in bulk.select(query, self.automation_id, *edge)]

    def _counted(self, model: type[Model], keys: Sequence[str], counts: Sequence[str]) -> list[tuple[Any, ...]]:
        (first_hour, end_hour), (first_day, end_day) = self._whole(HOUR), self._whole(DAY)
        ranges = [(Span.HOUR, first_hour, end_hour)]
        if first_day < end_day:
            ranges = [(Span.HOUR, first_hour, first_day * 24), (Span.DAY, first_day, end_day)]
            ranges.append((Span.HOUR, end_day * 24, end_hour))
        ranges = [found for found in ranges if found[1] < found[2]]
        if not ranges:
            return []
        one = f"SELECT * FROM {model._meta.db_table} WHERE automation_id = %s AND span = %s"
        one += " AND bucket >= %s AND bucket < %s"
        sums = ", ".join(f'SUM("{name}")' for name in counts)
        return bulk.select(
            f"SELECT {', '.join(keys)}, {sums}"
            f" FROM ({' UNION ALL '.join([one + self._in_versions('version')] * len(ranges))}) AS buckets"
            f" GROUP BY {', '.join(keys)}",
            *(value for span, first, end in ranges for value in (self.automation_id, span.value, first, end)),
        )


def together(parts: Collection[Totals]) -> Totals:
    whole = Totals()
    for part in parts:
        whole.update(part)
    return whole


def _has(measures: Measure) -> str:
    return f"measures & {measures.value} <> 0"


def _stretches(hours: list[int]) -> Iterator[tuple[int, int]]:
    """Hours that follow one another are one stretch, which saves a query for each."""
    first = 0
    for place, hour in enumerate(hours):
        if place + 1 == len(hours) or abs(hours[place + 1] - hour) > 1:
            yield min(hours[first], hour) * HOUR, (max(hours[first], hour) + 1) * HOUR
            first = place + 1
