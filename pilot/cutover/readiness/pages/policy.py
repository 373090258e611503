"""The policy form, for one automation or for a project's defaults. A blank input inherits."""

from decimal import Decimal
from typing import Any

from django.http import HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, render
from django.urls import reverse

from pilot.access.selectors import visible_projects
from pilot.core.errors import Problem, RefusedError
from pilot.core.readiness.loosening import SHARES, loosens
from pilot.core.revisions import revision_of
from pilot.core.roles import Capability
from pilot.core.settings import Policy, resolved
from pilot.runs.automations.schemas import ProjectPatch
from pilot.runs.automations.selectors import shown_of_automation, shown_of_project, visible_automations
from pilot.runs.automations.services import configure_automation, configure_project
from pilot.web.inputs import sent_revision, typed_values
from pilot.web.pages import PageRequest, done, page

# Key: its label, with the unit, and what it does.
_INPUTS = {
    "window_days": ("Window, in days", "How far back the evidence reaches."),
    "max_mismatch_rate": ("Highest mismatch rate, in %", "To be shown with 95% confidence: 1% takes 299 clean runs."),
    "min_clean_runs": ("Or clean runs in a row", "For a job that runs rarely. Its bound is still shown. 0 is off."),
    "min_coverage": ("Lowest coverage, in %", "The share of settled runs that both sides reported."),
    "max_run_hours": ("Longest run, in hours", "A run that is pending for longer holds readiness back."),
    "min_failed_runs": ("Fewest failed runs", "Compared runs in which both sides failed."),
    "min_success_share": ("Fewest successes, in %", "The share of compared runs in which the current side succeeded."),
    "require_outputs": ("Outputs must be compared", "Most runs must have a field or ref, and those must vary."),
    "min_soak_hours": ("Shortest soak, in hours", "From the oldest compared run to the newest."),
    "max_silence_hours": ("Longest silence, in hours", "How old the newest compared run may be."),
    "max_slowdown": ("Highest slowdown, as a factor", "The shadow's p95 duration over the current side's. 0 is off."),
    "max_failure_increase": ("Highest rise in failures, in points", "By rates, and after a cutover, where unset is 5."),
    "max_shift": ("Largest shift of a varying number, in %", "By rates: how far its mean may move, either way."),
}
_PERCENT_RANGES = {
    **dict.fromkeys(("max_mismatch_rate", "max_failure_increase"), "above 0 and below 100"),
    **dict.fromkeys(("min_coverage", "min_success_share"), "from 0 to 100"),
    "max_shift": "from 0 to 100,000",
}
_SAVED = "The policy is saved."


@page(Capability.READ, post=Capability.APPROVE)
def automation_policy(request: PageRequest, pk: int) -> HttpResponse:
    automation = get_object_or_404(visible_automations(request.actor), pk=pk)
    if request.method == "POST":
        configure_automation(
            request.actor, automation, {"policy": policy_patch(request.POST), **sent_revision(request.POST)}
        )
        return done(request, reverse("readiness", args=[pk]), _SAVED)
    project = automation.project
    inputs = _inputs(automation.overrides, resolved(project.defaults).policy)
    return render(
        request,
        "cutover/policy.html",
        {
            "automation": automation,
            "project": project,
            "inputs": inputs,
            "revision": revision_of(shown_of_automation(automation)),
        },
    )


@page(Capability.READ, post=Capability.APPROVE)
def project_policy(request: PageRequest, pk: int) -> HttpResponse:
    project = get_object_or_404(visible_projects(request.actor), pk=pk)
    if request.method == "POST":
        patch = ProjectPatch.model_validate(
            {"defaults": {"policy": policy_patch(request.POST)}, **sent_revision(request.POST)}
        )
        configure_project(request.actor, project, patch)
        return done(request, reverse("project-policy", args=[pk]), _SAVED)
    exceptions = visible_automations(request.actor).filter(project=project, overrides__has_key="policy").order_by("ref")
    context = {
        "project": project,
        "inputs": _inputs(project.defaults, Policy()),
        "exceptions": exceptions,
        "revision": revision_of(shown_of_project(project)),
    }
    return render(request, "cutover/policy.html", context)


def _inputs(layer: dict[str, Any], inherited: Policy) -> list[dict[str, Any]]:
    own = layer.get("policy", {})
    in_force = resolved({"policy": inherited.model_dump()}, layer).policy
    return [
        {
            "name": name,
            "label": label,
            "is_switch": isinstance(getattr(inherited, name), bool),
            "help": explanation,
            "value": _as_typed(name, own.get(name)),
            "inherited": _as_typed(name, getattr(inherited, name)) or "unset",
            "is_looser": name != "window_days" and loosens(name, getattr(Policy(), name), getattr(in_force, name)),
        }
        for name, (label, explanation) in _INPUTS.items()
    ]


def _as_typed(name: str, value: float | None) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    return "" if value is None else f"{Decimal(repr(value)).scaleb(2 if name in SHARES else 0).normalize():f}"


def policy_patch(form: QueryDict) -> dict[str, Any]:
    """Checked here, so that a refusal speaks of percentages as the form does."""
    values = typed_values(Policy, form)
    for name in SHARES:
        if isinstance(values.get(name), float):
            values[name] = float(Decimal(repr(values[name])).scaleb(-2))
    try:
        Policy.model_validate(values)
    except RefusedError as refusal:
        raise RefusedError.of([_in_percent(problem) for problem in refusal.problems]) from None
    return {name: values.get(name) for name in _INPUTS if name in form}


def _in_percent(problem: Problem) -> Problem:
    allowed = _PERCENT_RANGES.get(problem.field or "")
    return Problem(problem.field, problem.rule, f"must be a percentage {allowed}") if allowed else problem
