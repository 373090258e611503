"""The inbox: most urgent first, and of each kind only as many as a person would read."""

from collections.abc import Sequence
from typing import NamedTuple

from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse

from pilot.core.phrases import counted
from pilot.core.roles import Capability
from pilot.cutover.models import Decision
from pilot.overview.selectors.activity import RECENT_DAYS, activities, first_of_the_last
from pilot.overview.selectors.attention import Item, hints
from pilot.overview.selectors.inbox import Inbox
from pilot.runs.automations.selectors import visible_automations
from pilot.runs.evidence.oddities import odd_automations
from pilot.runs.models import Automation, Divergence
from pilot.runs.triage.wording import cause_text
from pilot.sources.models import EngineSource
from pilot.versions.models import Version
from pilot.web.pages import PageRequest, page

_MOST_OF_A_KIND = 25


class Section(NamedTuple):
    title: str
    total: int
    items: Sequence[Item]
    rest: str  # where all of them are listed


@page(Capability.READ)
def inbox(request: PageRequest) -> HttpResponse:
    found = Inbox(request.actor)
    divergences = found.divergences().select_related("automation__project").order_by("-opened_ns", "-pk")
    every_open = reverse("divergences", query={"state": "open"})
    sections = [
        _section("Cutovers in trouble", [*map(_failing, found.failing())], reverse("overview") + "?phase=cut_over"),
        _section("Cutovers to approve", [*map(_proposal, found.cutovers())], reverse("decisions") + "?state=proposed"),
        _section("Rewrites to approve", [*map(_rewrite, found.rewrites())], reverse("rewrites")),
        _section("Sources that are behind", [*map(_source, found.sources())], reverse("sources")),
        _divergences("Divergences that came back", divergences.filter(recurrences__gt=0), every_open),
        _divergences("New divergences", divergences.filter(recurrences=0), every_open),
    ]
    odd = visible_automations(request.actor).filter(pk__in=odd_automations(first_of_the_last(RECENT_DAYS)))
    odd = odd.filter(archived=False, is_sandbox=False).order_by("project__ref", "ref")
    noticed = [*hints(activities(list(odd), RECENT_DAYS))]
    noticed.sort(key=lambda hint: hint.kind == "anomaly")
    context = {"sections": [one for one in sections if one.total], "hints": _section("Worth a look", noticed, "")}
    return render(request, "overview/inbox.html", context)


def _section(title: str, items: list[Item], rest: str) -> Section:
    return Section(title, len(items), items[:_MOST_OF_A_KIND], rest)


def _divergences(title: str, found: QuerySet[Divergence], rest: str) -> Section:
    return Section(title, found.count(), [*map(_divergence, found[:_MOST_OF_A_KIND])], rest)


def _name(automation: Automation) -> str:
    return f"{automation.project.ref} / {automation.ref}"


def _failing(automation: Automation) -> Item:
    next_step = vars(automation)["next_step"]
    return Item("cutover", "bad", _name(automation), next_step, reverse("readiness", args=[automation.pk]))


def _proposal(one: Decision) -> Item:
    text = f"Proposed by {one.proposed_by}: {one.reason}"
    return Item("approval", "warn", _name(one.automation), text, reverse("decision", args=[one.pk]), one.proposed_ns)


def _rewrite(one: Version) -> Item:
    name, text = f"{one.workflow.project.ref} / {one.workflow.ref}", f"Version {one.label} is a rewrite"
    return Item("rewrite", "warn", name, text, reverse("version", args=[one.pk]), one.created_ns)


def _source(one: EngineSource) -> Item:
    name, text = f"{one.project.ref} / {one.name}", one.last_error if one.failures else "It has not caught up"
    return Item("behind", "warn", name, text, reverse("source", args=[one.pk]), one.caught_up_ns)


def _divergence(one: Divergence) -> Item:
    kind, subject = "came back" if one.recurrences else "new", f"{_name(one.automation)} · {counted(one.count, 'run')}"
    return Item(kind, "bad", subject, cause_text(one), reverse("divergence", args=[one.pk]), one.opened_ns)
