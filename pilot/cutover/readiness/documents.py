"""Readiness, as the API, the pages, the gate and the frozen record all give it."""

from typing import Literal

from pilot.core.facts import CheckName, CheckState
from pilot.core.readiness import ReadinessVerdict
from pilot.runs.evidence.window import Cause
from pilot.web.api import Answer, Timestamp


class ReadinessCheck(Answer):
    name: CheckName
    state: CheckState
    figure: str
    needs: str
    detail: str


class EvidenceStart(Answer):
    """`mismatches_left_out` lie within window_days but before this start. Counting them stops at 1,000."""

    at: Timestamp
    cause: Cause
    workflow_version: str | None
    mismatches_left_out: int


class SideDurations(Answer):
    p50_ms: float
    p95_ms: float


class ComparedDurations(Answer):
    """Over the compared runs that have a duration on both sides; within 2%."""

    runs: int
    current: SideDurations
    shadow: SideDurations


class Readiness(Answer):
    """The bounds are one-sided 95% Clopper–Pearson bounds on the mismatch rate. `unmet` names the unmet checks."""

    id: int
    project_id: str
    automation_id: str
    stage: str
    verdict: ReadinessVerdict
    summary: str
    as_of: Timestamp
    evidence_start: EvidenceStart
    compared: int
    matches: int
    excused: int
    mismatches: int
    status_only: int
    missing_shadow: int
    missing_current: int
    pending: int
    coverage: float | None
    upper_bound: float
    lower_bound: float
    clean_runs_needed: int | None
    unproven_steps: list[str]
    durations: ComparedDurations | None
    unmet: list[CheckName]
    checks: list[ReadinessCheck]


class Loosening(Answer):
    """Something that made readiness easier to reach. One with no `by` is a threshold looser than pilot's default."""

    kind: Literal["policy", "setting", "restart", "version"]
    text: str
    by: str | None = None
    at: Timestamp | None = None


class EvidencePeriod(Answer):
    start: Timestamp
    verdicts: dict[str, int]


class EvidenceRefusal(Answer):
    sender: str
    kind: str
    rule: str
    count: int
