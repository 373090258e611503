"""Readiness, as the API, the pages, the gate and the frozen record all give it."""

from datetime import date
from typing import Any, Literal

from pydantic import ConfigDict, Field

from pilot.core.facts import CheckName, CheckState
from pilot.core.readiness import ReadinessVerdict
from pilot.runs.evidence.window import Cause
from pilot.web.api import Answer, Timestamp


class Growing(Answer):
    """Frozen evidence of format 1 lacks the keys that have a default."""

    model_config = ConfigDict(json_schema_serialization_defaults_required=False)


class CheckOffer(Answer):
    """A change of settings that would answer the check, as `PATCH automations/{id}/` takes it."""

    label: str
    patch: dict[str, Any]


class ReadinessCheck(Growing):
    """`advice` and `offers` are its way through, if it is unmet."""

    name: CheckName
    state: CheckState
    figure: str
    needs: str
    detail: str
    question: str = ""
    advice: str = ""
    offers: list[CheckOffer] = []
    see: list[str] = Field([], description="Values of the run filter `evidence`, or the names of pages.")


class EvidenceStart(Answer):
    """`mismatches_left_out` lie within window_days, but are of another version or from before this start."""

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


class Readiness(Growing):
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
    next_step: str = ""
    next_check: CheckName | None = None
    workflow_version: str | None = Field(None, description="The shadow's label. Null: it has no result, or all count.")
    ready_on: date | None = Field(default=None, description="In UTC, at the recent pace. Null: time alone will not do.")
    reruns: int = 0
    refused: int = 0
    undated: int = 0
    waived: int = 0
    shadow_failed: int = 0
    revision: str = ""


class Loosening(Growing):
    """Something that makes readiness easier to reach."""

    kind: Literal[
        "policy",
        "setting",
        "restart",
        "rollback",
        "version",
        "excused",
        "rule",
        "acceptance",
        "waiver",
        "import",
        "source",
    ]
    text: str
    by: str | None = None
    at: Timestamp | None = None
    runs: int | None = Field(
        default=None, description="Those of the evidence that a rule, acceptance or waiver covers."
    )
    after_first_run: bool = Field(default=False, description="It was made once the evidence had a compared run.")


class EvidencePeriod(Answer):
    start: Timestamp
    verdicts: dict[str, int]


class EvidenceRefusal(Answer):
    sender: str
    kind: str
    rule: str
    count: int
