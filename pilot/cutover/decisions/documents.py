"""A decision's evidence, as the API, the pages and the frozen record all give it."""

from typing import Any, Literal

from pilot.core.facts import CheckName
from pilot.core.settings import Policy
from pilot.cutover.rates.documents import RateTable
from pilot.cutover.readiness.documents import EvidencePeriod, EvidenceRefusal, Growing, Loosening, Readiness
from pilot.web.api import Answer, Stored, Timestamp


class EvidenceRule(Answer):
    id: int
    scope: Literal["automation", "project"]
    definition: dict[str, Any]
    reason: str
    author: str
    created_at: Timestamp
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
    decided_at: Timestamp | None


class EvidenceVersion(Answer):
    """`state` is null for a label that runs reported and nobody recorded."""

    workflow: str
    workflow_version: str
    state: str | None
    digest: str | None
    reported_by: list[str]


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
    proposed_at: Timestamp
    decided_by: str
    decided_at: Timestamp | None
    decision_reason: str
    self_approved: bool
    override: list[CheckName]
    overridden: list[CheckName]


class Evidence(Growing):
    """What a decision rested on. Its canonical form is JSON with sorted keys, no spaces and only ASCII."""

    format: Literal[1, 2] = 2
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
    rates: RateTable | None = None  # where the comparison is by rates
