import time

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse

from pilot.core.roles import Capability
from pilot.cutover.models import Decision
from pilot.cutover.readiness.display import readiness_context
from pilot.cutover.readiness.loosenings import loosenings_of
from pilot.cutover.readiness.schemas import Justification
from pilot.cutover.readiness.selectors import periods_of, readiness_from, refusals_in_evidence
from pilot.cutover.readiness.services import restart_evidence
from pilot.runs.automations.selectors import visible_automations
from pilot.runs.evidence.selectors import read_evidence
from pilot.web.inputs import read_record
from pilot.web.pages import PageRequest, done, page


@page(Capability.READ)
def readiness(request: PageRequest, pk: int) -> HttpResponse:
    automation = get_object_or_404(visible_automations(request.actor), pk=pk)
    evidence = read_evidence(automation, time.time_ns())
    judged = readiness_from(automation, evidence)
    periods = [period.model_dump(mode="json") for period in periods_of(automation, evidence)]
    refused = [row.model_dump() for row in refusals_in_evidence(automation, evidence.window.start_ns)]
    context = {
        **readiness_context(judged.model_dump(mode="json"), periods, refused, linked=True),
        "automation": automation,
        "loosenings": loosenings_of(automation, judged.evidence_start),
        "proposal": automation.decisions.filter(state=Decision.State.PROPOSED).first(),
    }
    return render(request, "cutover/readiness.html", context)


@page(post=Capability.APPROVE)
def restart(request: PageRequest, pk: int) -> HttpResponse:
    automation = get_object_or_404(visible_automations(request.actor), pk=pk)
    restart_evidence(request.actor, automation, read_record(Justification, request.POST))
    return done(request, reverse("readiness", args=[pk]), "The evidence starts anew from now.")
