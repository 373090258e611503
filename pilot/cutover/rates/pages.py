"""The Rates page. For an automation that is compared run by run, it is a preview, with the form that switches."""

from typing import Any

from django.http import HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, render
from django.urls import reverse

from pilot.core.readiness.checks.rates import margin_points
from pilot.core.revisions import revision_of
from pilot.core.roles import Capability
from pilot.core.settings import patched, require_a_margin, resolved
from pilot.core.statistics.paired import Paired
from pilot.cutover.rates.display import rates_context
from pilot.cutover.rates.selectors import rate_table
from pilot.cutover.readiness.pages.policy import policy_patch
from pilot.runs.automations.preview import preview_settings
from pilot.runs.automations.selectors import shown_of_automation, visible_automations
from pilot.runs.automations.services import configure_automation
from pilot.runs.automations.varying import disagreements
from pilot.runs.models import Automation
from pilot.web.inputs import sent_revision
from pilot.web.pages import PageRequest, done, page


@page(Capability.READ, post=Capability.APPROVE)
def rates(request: PageRequest, pk: int) -> HttpResponse:
    automation = get_object_or_404(visible_automations(request.actor), pk=pk)
    if request.method == "POST" and "preview" in request.POST:
        return render(request, "cutover/rates_preview.html", _preview(automation, _patch(request.POST)))
    if request.method == "POST":
        configure_automation(request.actor, automation, _patch(request.POST) | sent_revision(request.POST))
        return done(request, reverse("readiness", args=[pk]), "It is now compared by rates.")
    named = {"project_id": automation.project.ref, "automation_id": automation.ref}
    is_exact = automation.settings.comparison == "exact"
    context = {
        "automation": automation,
        "is_exact": is_exact,
        "disagreements": disagreements(automation) if is_exact else [],
        "revision": revision_of(shown_of_automation(automation)),
        **rates_context(rate_table(automation).model_dump(mode="json"), named),
    }
    return render(request, "cutover/rates.html", context)


def _patch(form: QueryDict) -> dict[str, Any]:
    return {"comparison": "rates", "varying": form.getlist("varying"), "policy": policy_patch(form)}


def _preview(automation: Automation, patch: dict[str, Any]) -> dict[str, Any]:
    settings = resolved(automation.project.defaults, patched(automation.overrides, patch))
    require_a_margin(settings)
    margin, whole = settings.policy.max_failure_increase or 0, rate_table(automation).results[0]
    return {
        "preview": preview_settings({automation: settings}),
        "margin": margin_points(margin),
        "is_within": whole.upper <= margin,
        "is_beyond": whole.lower > margin,
        "needed": Paired(whole.pairs, whole.only_current, whole.only_shadow).pairs_needed(margin),
    }
