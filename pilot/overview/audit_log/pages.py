import json
from collections.abc import Iterator
from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse

from pilot.audit.models import AuditEntry
from pilot.audit.selectors import audit_head, visible_entries
from pilot.core.readiness.loosening import shown
from pilot.core.roles import Capability
from pilot.overview.audit_log.schemas import AuditQuery
from pilot.overview.audit_log.selectors import filter_entries
from pilot.runs.automations.selectors import visible_automations
from pilot.web.inputs import query_string
from pilot.web.list_filters import read_filters
from pilot.web.pages import PageRequest, page
from pilot.web.paging import paginate

_NOUNS = ("automation", "decision", "divergence", "project", "version", "intake", "run", "source")
_PAGES = {noun: noun for noun in _NOUNS} | {"import": "import-detail"}
_CHOICES = {"projects": "project_ref", "automations": "automation_ref", "actors": "actor", "actions": "action"}


@page(Capability.READ)
def audit_list(request: PageRequest) -> HttpResponse:
    query, problems = read_filters(AuditQuery, request.GET)
    found = paginate(filter_entries(request.actor, query), query)
    seen = list(visible_entries(request.actor).values_list(*_CHOICES.values()).distinct())
    choices = {name: {row[place] for row in seen} for place, name in enumerate(_CHOICES)}
    choices["actions"] |= {action.partition(".")[0] for action in choices["actions"]}
    choices["automations"] |= set(visible_automations(request.actor).values_list("ref", flat=True))
    chosen = (query.project_id, query.automation_id, query.actor, query.action)
    context = {
        "page": found,
        "query": query,
        "problems": problems,
        "is_filtered": bool(query_string(query, cursor=None, page_size=None)),
        "rows": [(entry, _address(entry), list(_facts(entry))) for entry in found.rows],
        "head": audit_head() if request.actor.projects is None else None,
        **{name: sorted((values | {own}) - {""}) for (name, values), own in zip(choices.items(), chosen, strict=True)},
    }
    return render(request, "audit/list.html", context, status=400 if problems else 200)


def _address(entry: AuditEntry) -> str:
    noun, _, pk = entry.subject.partition(":")
    return reverse(_PAGES[noun], args=[pk]) if noun in _PAGES and pk.isdecimal() else ""


def _facts(entry: AuditEntry) -> Iterator[tuple[str, str]]:
    """`before` and `after` are read together, as one line for each value that changed."""
    details, is_settings = entry.details, entry.action in ("automation.configure", "project.configure")
    before, after = details.get("before"), details.get("after")
    if isinstance(before, dict) and isinstance(after, dict):
        details = {name: value for name, value in details.items() if name not in ("before", "after")}
        for name in before | after:
            if before.get(name) != after.get(name):
                values = (before.get(name), after.get(name))
                yield name, " → ".join(shown(name, value) if is_settings else _text(value) for value in values)
    for name, value in details.items():
        if value is not False and value not in (None, "", [], {}):
            yield name, _text(value)


def _text(value: Any) -> str:
    if value in (None, "", [], {}):
        return "(none)"
    if isinstance(value, list):
        return ", ".join(f"({_text(item)})" if isinstance(item, list | dict) else _text(item) for item in value)
    if isinstance(value, dict):
        return "; ".join(f"{name}: {_text(item)}" for name, item in value.items() if item is not None)
    return value if isinstance(value, str) else json.dumps(value)
