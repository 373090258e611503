from typing import Any

from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse

from pilot.core.revisions import revision_of
from pilot.core.roles import Capability
from pilot.cutover.decisions import downloads, services
from pilot.cutover.decisions.display import evidence_context
from pilot.cutover.decisions.evidence import assemble, shown_of_decision
from pilot.cutover.decisions.schemas import DecisionForm, DecisionQuery, NewDecision
from pilot.cutover.decisions.selectors import filter_decisions, proposed_decisions, visible_decisions
from pilot.cutover.decisions.services import submit_decision
from pilot.cutover.models import Decision
from pilot.cutover.readiness.selectors import readiness_of
from pilot.cutover.webhook.delivery import webhook_status
from pilot.runs.automations.selectors import visible_automations
from pilot.web.inputs import query_string, read_record
from pilot.web.list_filters import read_filters
from pilot.web.pages import PageRequest, done, page
from pilot.web.paging import paginate

_OUTCOMES = {
    "approve": (services.approve_decision, "The cutover is approved, and its evidence is frozen."),
    "decline": (services.decline_decision, "The proposal is declined."),
    "withdraw": (services.withdraw_decision, "The proposal is withdrawn."),
}


@page(Capability.READ)
def decision_list(request: PageRequest) -> HttpResponse:
    query, problems = read_filters(DecisionQuery, request.GET)
    context = {
        "page": paginate(filter_decisions(request.actor, query), query),
        "query": query,
        "problems": problems,
        "is_filtered": bool(query_string(query)),
        "states": Decision.State.values,
        "waiting": proposed_decisions(request.actor).count(),
        "webhook": webhook_status(),
    }
    return render(request, "cutover/decisions.html", context, status=400 if problems else 200)


@page(Capability.READ, post=Capability.OPERATE)
def decision_detail(request: PageRequest, pk: int) -> HttpResponse:
    decision = get_object_or_404(visible_decisions(request.actor), pk=pk)
    if request.method == "POST":
        form = read_record(DecisionForm, request.POST)
        service, message = _OUTCOMES[form.outcome]
        service(request.actor, pk, form)
        return done(request, reverse("decision", args=[pk]), message)

    context: dict[str, Any] = {"decision": decision, "automation": decision.automation}
    if decision.evidence:
        context |= evidence_context(decision.evidence, linked=False)
        context |= _since(decision, context["headline"])
    elif decision.state == Decision.State.PROPOSED:
        evidence = assemble(decision)
        context |= evidence_context(evidence.model_dump(mode="json"), linked=True)
        context |= {
            "blocking": [name for name in evidence.readiness.unmet if name not in decision.override],
            "revision": revision_of(shown_of_decision(evidence)),
            "is_own": request.actor.name == decision.proposed_by,
            "self_approval": settings.PILOT.self_approval,
        }
    return render(request, "cutover/decision.html", context)


def _since(decision: Decision, headline: str) -> dict[str, Any]:
    """What has happened since. The verdict at the time stays green only while it still holds."""
    later = list(decision.automation.decisions.filter(pk__gt=decision.pk).defer("evidence_json").order_by("pk"))
    is_in_force = decision.action == Decision.Action.CUT_OVER and decision.state == Decision.State.APPROVED
    now = readiness_of(decision.automation) if is_in_force and not later else None
    unmet = [check for check in now.checks if check.name in now.unmet] if now else []
    past = {} if now and not unmet else {"tone": "idle"}
    return {"headline": f"{headline}, at the time", "later": later, "now": now, "unmet_now": unmet, **past}


@page(Capability.READ)
def evidence_json(request: PageRequest, pk: int) -> HttpResponse:
    return downloads.as_json(get_object_or_404(visible_decisions(request.actor), pk=pk))


@page(Capability.READ)
def evidence_html(request: PageRequest, pk: int) -> HttpResponse:
    return downloads.as_html(get_object_or_404(visible_decisions(request.actor), pk=pk))


@page(post=Capability.OPERATE)
def new_decision(request: PageRequest, pk: int) -> HttpResponse:
    automation = get_object_or_404(visible_automations(request.actor), pk=pk)
    named = {"project_id": automation.project.ref, "automation_id": automation.ref}
    decision = submit_decision(request.actor, read_record(NewDecision, request.POST, **named))
    is_proposal = decision.state == Decision.State.PROPOSED
    message = "The cutover is proposed." if is_proposal else "The rollback is recorded, and the evidence starts anew."
    return done(request, reverse("decision", args=[decision.pk]), message)
