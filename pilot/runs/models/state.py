"""A run's row as the batch holds it, with the reports that it may be judged by."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any, NamedTuple, Self

from pilot.core.comparison.judge import Report
from pilot.core.records.vocabulary import Verdict


@dataclass(slots=True)
class RunState:
    """The columns of `Run`, without the cost of a model instance."""

    automation_id: int
    ref: str
    verdict: str = Verdict.PENDING.value
    time_ns: int = 0
    first_ns: int | None = None
    deadline_ns: int | None = None
    current_ns: int | None = None
    current_digest: int | None = None
    current_status: str = ""
    current_duration_ms: float | None = None
    current_version_id: int | None = None
    shadow_ns: int | None = None
    shadow_digest: int | None = None
    shadow_status: str = ""
    shadow_duration_ms: float | None = None
    shadow_version_id: int | None = None
    shadow_origin: str = ""
    input_ref: str | None = None
    differences_json: str = ""
    divergence_id: int | None = None
    status_only: bool = False
    joined_ns: int | None = None
    has_earlier_results: bool | None = None
    scheme: int | None = None
    measures: int = 0
    output_hash: int | None = None
    marks_json: str | None = None
    rates_json: str | None = None
    tags_json: str | None = None
    segment_ids: str | None = None
    waiver_id: int | None = None
    first_event_ns: int | None = None
    last_event_ns: int | None = None
    open_claim_ns: int | None = None
    anomaly_kinds: str = ""
    condensed_events_json: str | None = None
    id: int = 0  # 0 until it is stored


COLUMNS = tuple(column.name for column in fields(RunState))
row_of = attrgetter(*COLUMNS)


def _in_order(report: Report) -> tuple[int, int, int]:
    return report.observed_ns, report.row.import_id if report.row else 0, report.digest


class CountedPair(NamedTuple):
    """The first results of a run's two sides, under one label of the shadow."""

    since_ns: int  # the restart or rollback that it counts from
    is_first: int  # 1 for the run's earliest label, which alone counts where all versions count together
    version_id: int
    endings: dict[str, int]
    numbers: dict[str, list[float | None]]  # the varying ones, if both sides succeeded


class Refusal(NamedTuple):
    side: str
    source_id: int
    rule: str
    received_ns: int


@dataclass(slots=True)
class RunReports:
    """All that its sides have sent."""

    current: list[Report] = field(default_factory=list)
    shadow: list[Report] = field(default_factory=list)
    refusals: list[Refusal] = field(default_factory=list)

    def of(self, side: str) -> list[Report]:
        return self.current if side == "current" else self.shadow

    def tags(self) -> dict[str, str]:
        """The current side's, and the shadow's for other keys. A side's latest report with a key gives its value."""
        tags: dict[str, str] = {}
        for side in (self.shadow, self.current):
            for report in sorted(side, key=_in_order) if len(side) > 1 else side:
                tags.update(report.document.get("tags", ()))
        return dict(sorted(tags.items())) if tags else tags

    def input_refs(self) -> list[str]:
        """Each that any report names."""
        return sorted({one.document["input_ref"] for one in self.current + self.shadow if "input_ref" in one.document})


Sides = tuple[Report | None, Report | None]


@dataclass(slots=True, eq=False)
class OpenRun:
    """`stored` is the run as the counts know it, and None for a new one. `run` is what it becomes."""

    run: RunState
    stored: RunState | None = None
    reports: RunReports = field(default_factory=RunReports)
    stored_sides: Sides = (None, None)  # the reports that each of the two is judged by
    sides: Sides = (None, None)

    @classmethod
    def of(cls, row: Sequence[Any], reports: RunReports) -> Self:
        stored = RunState(*row)
        sides = _with_digest(reports.current, stored.current_digest), _with_digest(reports.shadow, stored.shadow_digest)
        return cls(RunState(*row), stored, reports, sides, sides)


def _with_digest(reports: list[Report], digest: int | None) -> Report | None:
    for report in reports:
        if report.digest == digest:
            return report
    return None
