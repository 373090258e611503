from typing import Any, get_args
from urllib.parse import urlencode

from django.http import Http404, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, render
from django.urls import reverse

from pilot.core.comparison.judge import Judge
from pilot.core.comparison.rules import ComparedField
from pilot.core.errors import RefusedError
from pilot.core.roles import Capability
from pilot.runs.automations.selectors import visible_automations
from pilot.runs.search.selectors import visible_runs
from pilot.runs.triage import selectors, services
from pilot.runs.triage.pages.scopes import filter_context, value_text
from pilot.runs.triage.preview import hangs, preview_rule
from pilot.runs.triage.schemas import NewRule, RuleDraft, RuleQuery, RuleRemoval, RuleStart
from pilot.runs.triage.suggestions import suggest
from pilot.runs.triage.wording import rule_text, subject_text
from pilot.web.inputs import read_record, typed_values
from pilot.web.pages import PageRequest, done, page
from pilot.web.paging import paginate

_SPARE_PAIRS = 2
_OF_A_KIND = {"tolerance": ("absolute", "relative"), "outcome": ("failure_category",)}


@page(Capability.READ)
def rule_list(request: PageRequest) -> HttpResponse:
    query = read_record(RuleQuery, request.GET)
    found = paginate(selectors.filter_rules(request.actor, query), query)
    touched = selectors.runs_touched(found.rows)
    rows = [(rule, rule_text(rule.rule), dict(touched[rule.pk])) for rule in found.rows]
    return render(request, "triage/rules.html", {"page": found, "rows": rows} | filter_context(request.actor, query))


@page(Capability.READ, post=Capability.APPROVE)
def new_rule(request: PageRequest) -> HttpResponse:
    if request.method == "POST":
        rule, is_new = services.add_rule(request.actor, NewRule.model_validate(_typed_rule(request.POST)))
        message = "The rule is added." if is_new else "That rule was there already."
        return done(request, _rules_of(rule.project.ref), message)
    start = read_record(RuleStart, request.GET)
    context = _from_difference(request, start) if start.run else _blank(start)
    scopes: dict[str, list[tuple[str, str]]] = {}
    for project, ref in (
        visible_automations(request.actor).order_by("project__ref", "ref").values_list("project__ref", "ref")
    ):
        whole = (_scope(project, ""), f"{project} / every automation")
        scopes.setdefault(project, [whole]).insert(-1, (_scope(project, ref), f"{project} / {ref}"))
    pairs = [*context["values"]["pairs"], *[("", "")] * _SPARE_PAIRS]
    context |= {"scopes": scopes.items(), "fields": get_args(ComparedField), "pairs": pairs}
    return render(request, "triage/new_rule.html", context)


def _blank(start: RuleStart) -> dict[str, Any]:
    values: dict[str, Any] = {
        "kind": "ignore" if start.ignore else "equivalent",
        "field": start.ignore or "status",
        "pairs": [],
    }
    return {"scope": _scope(start.project_id, start.automation_id), "values": values}


def _from_difference(request: PageRequest, start: RuleStart) -> dict[str, Any]:
    run = get_object_or_404(visible_runs(request.actor), pk=start.run)
    if start.difference >= len(run.differences):
        raise Http404
    found = run.differences[start.difference]
    return {
        "run": run,
        "scope": _scope(run.automation.project.ref, run.automation.ref),
        "values": suggest(run, found),
        "seen": (subject_text(found.field, found.key), value_text(found.current), value_text(found.shadow)),
        "hangs": hangs(Judge(run.automation.settings), run.current_status, run.shadow_status),
    }


@page(post=Capability.READ)
def preview(request: PageRequest) -> HttpResponse:
    draft = RuleDraft.model_validate(_typed_rule(request.POST) | {"reason": ""})
    context = {"preview": preview_rule(request.actor, draft), "rule": rule_text(draft)}
    return render(request, "triage/preview.html" + ("#figures" if request.htmx else ""), context)


@page(post=Capability.APPROVE)
def delete_rule(request: PageRequest, pk: int) -> HttpResponse:
    rule = get_object_or_404(selectors.visible_rules(request.actor), pk=pk)
    services.delete_rule(request.actor, rule, read_record(RuleRemoval, request.POST))
    return done(request, _rules_of(rule.project.ref), "The rule is deleted.")


def _rules_of(project: str) -> str:
    return f"{reverse('rules')}?{urlencode({'project_id': project})}"


def _scope(project: str, automation: str) -> str:
    return f"{project} {automation}".strip()  # a ref holds no space


def _typed_rule(form: QueryDict) -> dict[str, Any]:
    """The form has inputs for every kind and field. Only those of the chosen ones count."""
    project, _, automation = form.get("scope", "").partition(" ")
    if not project:
        raise RefusedError("required", "is required", "scope")
    typed = typed_values(RuleDraft, form)
    if (kind := typed.get("kind", "")) == "outcome":
        typed["field"] = "status"
    field, wanted = typed.get("field"), ("kind", "field", "reason", *_OF_A_KIND.get(kind, ()))
    values = {name: typed[name] for name in wanted if name in typed}
    if field in ("fields", "steps") and "key" in typed:
        values["key"] = form["key"] if field == "steps" else typed["key"]  # a StepId's spaces are part of it
    if kind in ("equivalent", "outcome"):
        pairs = zip(form.getlist("current"), form.getlist("shadow"), strict=False)
        values["pairs"] = [
            (current, shadow) if field == "fields" else (current.strip(), shadow.strip())
            for current, shadow in pairs
            if current or shadow
        ]
    return values | {"project_id": project, "automation_id": automation}
