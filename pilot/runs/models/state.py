"""A run's row as the batch holds it, with the reports that it may be judged by."""

from dataclasses import dataclass, field, fields
from operator import attrgetter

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
    generation: int = 0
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
    current_failed: bool = False
    last_event_ns: int | None = None
    open_claim_ns: int | None = None
    anomaly_kinds: str = ""
    id: int = 0  # 0 until it is stored

    def saw(self, time_ns: int) -> None:
        if self.first_ns is None or time_ns < self.first_ns:
            self.first_ns = time_ns


COLUMNS = tuple(column.name for column in fields(RunState))
row_of = attrgetter(*COLUMNS)


@dataclass(slots=True, eq=False)
class OpenRun:
    """`stored` is the run as the counts know it, and None for a new one. `run` is what it becomes."""

    run: RunState
    stored: RunState | None = None
    current: list[Report] = field(default_factory=list)
    shadow: list[Report] = field(default_factory=list)

    def judged(self, state: RunState) -> tuple[Report | None, Report | None]:
        """The two reports that `state` was judged by."""
        return _with_digest(self.current, state.current_digest), _with_digest(self.shadow, state.shadow_digest)


def _with_digest(reports: list[Report], digest: int | None) -> Report | None:
    for report in reports:
        if report.digest == digest:
            return report
    return None
