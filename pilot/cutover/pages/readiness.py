import time

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse

from pilot.core.roles import Capability
from pilot.cutover.evidence import refused_reports
from pilot.cutover.gathering import gather
from pilot.cutover.loosenings import loosenings_of
from pilot.cutover.models import Decision
from pilot.cutover.pages.display import readiness_context
from pilot.cutover.requests import Justification, NewDecision
from pilot.cutover.selectors import readiness_from
from pilot.cutover.services import restart_evidence, submit_decision
from pilot.cutover.timeline import timeline
from pilot.runs.selectors import automations
from pilot.web.inputs import read_record
from pilot.web.pages import PageRequest, done, page


@page(Capability.READ)
def readiness(request: PageRequest, pk: int) -> HttpResponse:
    automation = get_object_or_404(automations(request.actor), pk=pk)
    gathered = gather(automation, time.time_ns())
    judged = readiness_from(automation, gathered)
    periods = [period.model_dump(mode="json") for period in timeline(pk, gathered)]
    refused = [row.model_dump() for row in refused_reports(automation, gathered.window.start_ns)]
    context = {
        **readiness_context(judged.model_dump(mode="json"), periods, refused, linked=True),
        "automation": automation,
        "loosenings": loosenings_of(automation, judged.evidence_start),
        "proposal": automation.decisions.filter(state=Decision.State.PROPOSED).first(),
    }
    return render(request, "cutover/readiness.html", context)


@page(post=Capability.OPERATE)
def new_decision(request: PageRequest, pk: int) -> HttpResponse:
    automation = get_object_or_404(automations(request.actor), pk=pk)
    named = {"project_id": automation.project.ref, "automation_id": automation.ref}
    decision = submit_decision(request.actor, read_record(NewDecision, request.POST, **named))
    is_proposal = decision.state == Decision.State.PROPOSED
    message = "The cutover is proposed." if is_proposal else "The rollback is recorded, and the evidence starts anew."
    return done(request, reverse("decision", args=[decision.pk]), message)


@page(post=Capability.APPROVE)
def restart(request: PageRequest, pk: int) -> HttpResponse:
    automation = get_object_or_404(automations(request.actor), pk=pk)
    restart_evidence(request.actor, automation, read_record(Justification, request.POST))
    return done(request, reverse("readiness", args=[pk]), "The evidence starts anew from now.")
