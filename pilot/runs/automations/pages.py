"""The forms for an automation's settings, and for a project's defaults and failure categories."""

import re
from typing import Any

from django.http import HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, render
from django.urls import reverse

from pilot.access.selectors import visible_projects
from pilot.core.errors import RefusedError
from pilot.core.revisions import revision_of
from pilot.core.roles import Capability
from pilot.core.settings import ComparisonSettings, resolved
from pilot.runs.automations.schemas import ProjectPatch
from pilot.runs.automations.selectors import shown_of_automation, shown_of_project, visible_automations
from pilot.runs.automations.services import configure_automation, configure_project
from pilot.web.inputs import sent_revision, typed_values
from pilot.web.pages import PageRequest, done, page

_TRANSLATION = re.compile(r"\s*([^\s=][^=]*?)\s*(?:=>|->|→|=(?!>)|:\s)\s*([^\s=][^=]*?)\s*")


@page(Capability.READ, post=Capability.APPROVE)
def automation_settings(request: PageRequest, pk: int) -> HttpResponse:
    automation = get_object_or_404(visible_automations(request.actor), pk=pk)
    if request.method == "POST":
        configure_automation(request.actor, automation, _patch(request.POST) | sent_revision(request.POST))
        return done(request, reverse("automation", args=[pk]), "The settings are saved.")
    context = {
        "automation": automation,
        "revision": revision_of(shown_of_automation(automation)),
        **_form(automation.overrides, resolved(automation.project.defaults)),
    }
    return render(request, "runs/automation_settings.html", context)


@page(Capability.READ, post=Capability.APPROVE)
def project_settings(request: PageRequest, pk: int) -> HttpResponse:
    project = get_object_or_404(visible_projects(request.actor), pk=pk)
    if request.method == "POST":
        categories = typed_values(ProjectPatch, request.POST).get("failure_categories", [])
        patch = ProjectPatch.model_validate(
            {"failure_categories": categories, "defaults": _patch(request.POST), **sent_revision(request.POST)}
        )
        configure_project(request.actor, project, patch)
        return done(request, reverse("project", args=[pk]), "The project's settings are saved.")
    context = {
        "project": project,
        "revision": revision_of(shown_of_project(project)),
        "automations": project.automations.order_by("ref"),
        **_form(project.defaults, resolved()),
    }
    return render(request, "runs/project.html", context)


def _form(own: dict[str, Any], inherited: ComparisonSettings) -> dict[str, Any]:
    maps = {"own": own.get("status_map", {}), "inherited": inherited.status_map}
    lines = {name: "\n".join(f"{old} = {new}" for old, new in pairs.items()) for name, pairs in maps.items()}
    return {"own": own, "inherited": inherited, "status_maps": lines}


def _patch(form: QueryDict) -> dict[str, Any]:
    """Every setting is in the form, and a blank one is inherited again."""
    patch = dict.fromkeys(ComparisonSettings.model_fields) | typed_values(ComparisonSettings, form)
    if patch["status_map"]:
        patch["status_map"] = _status_map(patch["status_map"])
    return patch


def _status_map(text: str) -> dict[str, str]:
    translations: dict[str, str] = {}
    for number, line in enumerate(text.splitlines(), 1):
        if not line.strip():
            continue
        if len(line) > 500 or not (found := _TRANSLATION.fullmatch(line)):
            raise RefusedError("invalid_line", f"line {number} must read REPORTED = JUDGED", "status_map")
        if translations.setdefault(found[1], found[2]) != found[2]:
            raise RefusedError("ambiguous", f"line {number} gives a status a second translation", "status_map")
    return translations
