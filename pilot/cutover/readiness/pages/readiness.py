import time

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse

from pilot.core.errors import RefusedError
from pilot.core.revisions import revision_of
from pilot.core.roles import Capability
from pilot.cutover.models import Decision
from pilot.cutover.readiness.display import live_charts, loosenings_context, readiness_context
from pilot.cutover.readiness.loosenings import loosenings_of
from pilot.cutover.readiness.schemas import Justification
from pilot.cutover.readiness.selectors import readiness_from
from pilot.cutover.readiness.services import restart_evidence
from pilot.formats.wire import parse_json
from pilot.runs.automations.selectors import shown_of_automation, visible_automations
from pilot.runs.automations.services import configure_automation
from pilot.runs.evidence.selectors import read_evidence
from pilot.web.inputs import read_record, sent_revision
from pilot.web.pages import PageRequest, done, page


@page(Capability.READ)
def readiness(request: PageRequest, pk: int) -> HttpResponse:
    evidence = read_evidence(get_object_or_404(visible_automations(request.actor), pk=pk).pk, time.time_ns())
    automation, judged = evidence.automation, readiness_from(evidence)
    context = {
        **readiness_context(judged.model_dump(mode="json"), linked=True),
        "judged": judged,
        "charts": live_charts(evidence),
        "automation": automation,
        "settings_revision": revision_of(shown_of_automation(automation)),
        **loosenings_context([one.model_dump(mode="json") for one in loosenings_of(evidence, judged)]),
        "proposal": automation.decisions.filter(state=Decision.State.PROPOSED).first(),
    }
    return render(request, "cutover/readiness.html", context)


@page(post=Capability.APPROVE)
def restart(request: PageRequest, pk: int) -> HttpResponse:
    automation = get_object_or_404(visible_automations(request.actor), pk=pk)
    restart_evidence(request.actor, automation, read_record(Justification, request.POST))
    return done(request, reverse("readiness", args=[pk]), "The evidence starts anew from now.")


@page(post=Capability.APPROVE)
def take_offer(request: PageRequest, pk: int) -> HttpResponse:
    """Makes the change of settings that an unmet check offered."""
    automation = get_object_or_404(visible_automations(request.actor), pk=pk)
    if not isinstance(patch := parse_json(request.POST.get("patch", "")), dict):
        raise RefusedError("not_an_object", "must be an object", "patch")
    configure_automation(request.actor, automation, patch | sent_revision(request.POST))
    return done(request, reverse("readiness", args=[pk]), "The setting is saved. The next decision shows it.")
