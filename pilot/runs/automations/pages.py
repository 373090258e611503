"""The pages of an automation's settings, and of a project's defaults and failure categories."""

from collections.abc import Mapping

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse

from pilot.access.selectors import visible_projects
from pilot.core.revisions import revision_of
from pilot.core.roles import Capability
from pilot.core.settings import AutomationSettings, patched, resolved
from pilot.runs.automations.forms import form_inputs, form_patch
from pilot.runs.automations.preview import preview_settings
from pilot.runs.automations.schemas import ProjectPatch
from pilot.runs.automations.selectors import shown_of_automation, shown_of_project, visible_automations
from pilot.runs.automations.services import configure_automation, configure_project
from pilot.runs.models import Automation
from pilot.web.inputs import sent_revision, typed_values
from pilot.web.pages import PageRequest, done, page


@page(Capability.READ, post=Capability.APPROVE)
def automation_settings(request: PageRequest, pk: int) -> HttpResponse:
    automation = get_object_or_404(visible_automations(request.actor), pk=pk)
    layers = automation.project.defaults, automation.overrides
    if request.method == "POST":
        patch = form_patch(request.POST, *layers)
        if "preview" in request.POST:
            return _preview(request, {automation: resolved(layers[0], patched(layers[1], patch))})
        configure_automation(request.actor, automation, patch | sent_revision(request.POST))
        return done(request, reverse("automation", args=[pk]), "The settings are saved.")
    context = {
        "automation": automation,
        "revision": revision_of(shown_of_automation(automation)),
        "inputs": form_inputs(*layers),
    }
    return render(request, "runs/automation_settings.html", context)


@page(Capability.READ, post=Capability.APPROVE)
def project_settings(request: PageRequest, pk: int) -> HttpResponse:
    project = get_object_or_404(visible_projects(request.actor), pk=pk)
    automations = visible_automations(request.actor).filter(project=project).order_by("ref")
    if request.method == "POST":
        patch = form_patch(request.POST, {}, project.defaults)
        if "preview" in request.POST:
            defaults = patched(project.defaults, patch)
            return _preview(request, {one: resolved(defaults, one.overrides) for one in automations})
        categories = typed_values(ProjectPatch, request.POST).get("failure_categories", [])
        values = {"failure_categories": categories, "defaults": patch, **sent_revision(request.POST)}
        configure_project(request.actor, project, ProjectPatch.model_validate(values))
        return done(request, reverse("project", args=[pk]), "The project's settings are saved.")
    context = {
        "project": project,
        "revision": revision_of(shown_of_project(project)),
        "automations": automations,
        "inputs": form_inputs({}, project.defaults),
    }
    return render(request, "runs/project.html", context)


def _preview(request: PageRequest, proposed: Mapping[Automation, AutomationSettings]) -> HttpResponse:
    template = "runs/settings_preview.html" + "#figures" * bool(request.htmx)
    return render(request, template, {"preview": preview_settings(proposed)})
