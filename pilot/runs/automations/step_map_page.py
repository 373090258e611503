"""The page that pairs the shadow's steps with the current side's."""

from django.http import HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, render
from django.urls import reverse

from pilot.core.errors import RefusedError
from pilot.core.revisions import revision_of
from pilot.core.roles import Capability
from pilot.core.settings import patched, resolved
from pilot.runs.automations.preview import SettingsPreview, preview_settings
from pilot.runs.automations.selectors import shown_of_automation, visible_automations
from pilot.runs.automations.services import configure_automation
from pilot.runs.automations.step_pairs import MOST_STEPS, NEWEST, lone_steps
from pilot.runs.models import Automation
from pilot.web.inputs import sent_revision
from pilot.web.pages import PageRequest, done, page


@page(Capability.READ, post=Capability.APPROVE)
def step_map(request: PageRequest, pk: int) -> HttpResponse:
    automation = get_object_or_404(visible_automations(request.actor), pk=pk)
    in_force = automation.settings.step_map
    if request.method == "POST":
        chosen = _chosen(request.POST, in_force)
        if "preview" in request.POST:
            template = "runs/settings_preview.html" + "#figures" * bool(request.htmx)
            return render(request, template, {"preview": _preview(automation, chosen)})
        is_inherited = chosen == resolved(automation.project.defaults).step_map
        patch = {"step_map": None if is_inherited else chosen, **sent_revision(request.POST)}
        configure_automation(request.actor, automation, patch)
        return done(request, reverse("automation", args=[pk]), "The step map is saved.")
    lone = lone_steps(automation)
    proposed = in_force | {shadow: proposal.current for shadow, proposal in lone.proposals.items()}
    context = {
        "automation": automation,
        "revision": revision_of(shown_of_automation(automation)),
        "rows": [
            {"shadow": shadow, "current": proposed.get(shadow), "proposal": lone.proposals.get(shadow)}
            for shadow in [*lone.shadow, *list(in_force)[:MOST_STEPS]]
        ],
        "choices": [*lone.current, *list(in_force.values())[:MOST_STEPS]],
        "left_over": [step_id for step_id in lone.current if step_id not in proposed.values()],
        "newest": NEWEST,
        "preview": _preview(automation, proposed),
    }
    return render(request, "runs/step_map.html", context)


def _chosen(form: QueryDict, in_force: dict[str, str]) -> dict[str, str]:
    """A pair that the page did not show stays."""
    shadows, currents = form.getlist("shadow"), form.getlist("current")
    if len(shadows) != len(currents):
        raise RefusedError("required", "needs a choice for each step of the shadow; load the page again")
    rows = in_force | dict(zip(shadows, currents, strict=True))
    return {shadow: current for shadow, current in rows.items() if current}


def _preview(automation: Automation, pairs: dict[str, str]) -> SettingsPreview:
    overrides = patched(automation.overrides, {"step_map": pairs})
    return preview_settings({automation: resolved(automation.project.defaults, overrides)})
