from collections.abc import Callable
from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from pydantic import Field
from rest_framework.request import Request

from pilot.core.actor import Actor
from pilot.core.facts import CheckName
from pilot.core.revisions import Shown, revision_of
from pilot.core.roles import Capability
from pilot.cutover.decisions import downloads, services
from pilot.cutover.decisions.documents import Evidence
from pilot.cutover.decisions.evidence import assemble, shown_of_decision
from pilot.cutover.decisions.schemas import Action, DecisionQuery, NewDecision, State
from pilot.cutover.decisions.selectors import filter_decisions, visible_decisions
from pilot.cutover.models import Decision
from pilot.cutover.readiness.documents import Loosening, Readiness
from pilot.cutover.readiness.schemas import Justification
from pilot.web.api import Answer, ApiView, Refusal, Stored, Timestamp, answer, operation, page_of


class DecisionRow(Answer):
    id: int
    project_id: str
    automation_id: str
    action: Action
    state: State
    reason: str
    override: list[CheckName]
    proposed_by: str
    proposed_at: Timestamp
    decided_by: str | None
    decided_at: Timestamp | None
    decision_reason: str | None
    self_approved: bool
    evidence_sha256: str | None


class DecisionDetail(DecisionRow):
    """`evidence` is null until approval. `loosenings` are as of now while it is proposed, then as they were frozen."""

    loosenings: list[Stored[Loosening]]
    evidence: Stored[Evidence] | None
    readiness: Stored[Readiness] | None = Field(description="When it was decided, or now while it is proposed.")
    revision: str


def _values(decision: Decision) -> dict[str, Any]:
    return {
        "id": decision.pk,
        "project_id": decision.automation.project.ref,
        "automation_id": decision.automation.ref,
        "action": decision.action,
        "state": decision.state,
        "reason": decision.reason,
        "override": decision.override,
        "proposed_by": decision.proposed_by,
        "proposed_at": decision.proposed_ns,
        "decided_by": decision.decided_by or None,
        "decided_at": decision.decided_ns,
        "decision_reason": decision.decision_reason or None,
        "self_approved": decision.self_approved,
        "evidence_sha256": decision.evidence_sha256 or None,
    }


def _detail(decision: Decision) -> DecisionDetail:
    grounds: Any = decision.evidence
    shown = [Shown(f"this decision is {decision.state}")]
    if decision.state == Decision.State.PROPOSED:
        present = assemble(decision)
        grounds, shown = present.model_dump(mode="json"), shown_of_decision(present)
    return DecisionDetail(
        **_values(decision),
        loosenings=grounds["loosenings"] if grounds else [],
        evidence=grounds if decision.evidence_sha256 else None,
        readiness=grounds["readiness"] if grounds else None,
        revision=revision_of(shown),
    )


class Decisions(ApiView):
    @operation(Capability.READ, query=DecisionQuery, answers=page_of(DecisionRow))
    def get(self, request: Request) -> HttpResponse:
        """List decisions, newest first."""
        query = self.query(DecisionQuery)
        return self.page(
            filter_decisions(self.actor, query), query, lambda rows: (DecisionRow(**_values(row)) for row in rows)
        )

    @operation(Capability.OPERATE, body=NewDecision, answers={201: DecisionDetail})
    def post(self, request: Request) -> HttpResponse:
        """Propose a cutover, or roll one back at once. 409 if a check is unmet and not overridden."""
        return answer(_detail(services.submit_decision(self.actor, self.body(NewDecision))), 201)


class _OneDecision(ApiView):
    def find(self, pk: int) -> Decision:
        return get_object_or_404(visible_decisions(self.actor), pk=pk)

    def close(self, service: Callable[[Actor, int, Justification], Decision], pk: int) -> HttpResponse:
        return answer(_detail(service(self.actor, self.find(pk).pk, self.body(Justification))))


class OneDecision(_OneDecision):
    @operation(Capability.READ, answers=DecisionDetail)
    def get(self, request: Request, pk: int) -> HttpResponse:
        """One decision, with its frozen evidence."""
        return answer(_detail(self.find(pk)))


class DecisionApproval(_OneDecision):
    @operation(Capability.APPROVE, body=Justification, answers=DecisionDetail)
    def post(self, request: Request, pk: int) -> HttpResponse:
        """Judge readiness again, freeze the evidence and record the cutover. Its proposer may not."""
        return self.close(services.approve_decision, pk)


class DecisionDecline(_OneDecision):
    @operation(Capability.APPROVE, body=Justification, answers=DecisionDetail)
    def post(self, request: Request, pk: int) -> HttpResponse:
        """Decline a proposal."""
        return self.close(services.decline_decision, pk)


class DecisionWithdrawal(_OneDecision):
    @operation(Capability.OPERATE, body=Justification, answers=DecisionDetail)
    def post(self, request: Request, pk: int) -> HttpResponse:
        """Withdraw a proposal of your own."""
        return self.close(services.withdraw_decision, pk)


class EvidenceJson(_OneDecision):
    @operation(Capability.READ, answers={200: Evidence, 409: Refusal})
    def get(self, request: Request, pk: int) -> HttpResponse:
        """The frozen evidence, as the very bytes whose hash is `evidence_sha256`."""
        return downloads.as_json(self.find(pk))


class EvidenceHtml(_OneDecision):
    @operation(Capability.READ, answers={(200, "text/html"): OpenApiTypes.STR, 409: Refusal})
    def get(self, request: Request, pk: int) -> HttpResponse:
        """The frozen evidence, as one self-contained page for printing."""
        return downloads.as_html(self.find(pk))
