"""Readiness and a decision's evidence, as the API, the pages, the gate and the frozen record all give them."""

from typing import Any, Literal

from pilot.core.facts import CheckName, CheckState
from pilot.core.readiness import ReadinessVerdict
from pilot.core.settings import Policy
from pilot.cutover.window import Cause
from pilot.web.api import Answer, Stamp, Stored


class ReadinessCheck(Answer):
    name: CheckName
    state: CheckState
    figure: str
    needs: str
    detail: str


class EvidenceStart(Answer):
    """`mismatches_left_out` lie within window_days but before this start. Counting them stops at 1,000."""

    at: Stamp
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
    as_of: Stamp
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
    at: Stamp | None = None


class EvidencePeriod(Answer):
    start: Stamp
    verdicts: dict[str, int]


class EvidenceRule(Answer):
    id: int
    scope: Literal["automation", "project"]
    definition: dict[str, Any]
    reason: str
    author: str
    created_at: Stamp
    runs_touched: int


class EvidenceDivergence(Answer):
    id: int
    cause: list[dict[str, Any]]
    state: str
    count: int
    runs_in_evidence: int
    recurrences: int
    reason: str
    decided_by: str
    decided_at: Stamp | None


class EvidenceVersion(Answer):
    """`state` is null for a label that runs reported and nobody recorded."""

    workflow: str
    workflow_version: str
    state: str | None
    digest: str | None
    reported_by: list[str]


class EvidenceRefusal(Answer):
    sender: str
    kind: str
    rule: str
    count: int


class AuditPosition(Answer):
    count: int
    sha256: str


class EvidenceDecision(Answer):
    """`overridden` holds the checks of `override` that were in fact unmet."""

    id: int
    action: str
    project_id: str
    automation_id: str
    reason: str
    proposed_by: str
    proposed_at: Stamp
    decided_by: str
    decided_at: Stamp | None
    decision_reason: str
    self_approved: bool
    override: list[CheckName]
    overridden: list[CheckName]


class Evidence(Answer):
    """What a decision rested on. Its canonical form is JSON with sorted keys, no spaces and only ASCII."""

    format: Literal[1] = 1
    pilot_version: str
    decision: EvidenceDecision
    readiness: Readiness
    loosenings: list[Loosening]
    timeline: list[EvidencePeriod]
    policy: Stored[Policy]
    settings: dict[str, Any]
    rules: list[EvidenceRule]
    divergences: list[EvidenceDivergence]
    versions: list[EvidenceVersion]
    refused_reports: list[EvidenceRefusal]
    audit_head: AuditPosition
