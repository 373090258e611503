"""The dashboard's places, and the tabs of an automation's home. Each is a group of pages, named by their routes."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from django.urls import reverse

from pilot.core.actor import Actor
from pilot.core.roles import Capability
from pilot.runs.models import Automation

_PLACES = {
    "Overview": {"overview": "Automations", "status": "Status report"},
    "Inbox": {"inbox": "Inbox"},
    "Runs": {"runs": "Runs", "divergences": "Divergences", "rules": "Rules"},
    "Versions": {"workflows": "Workflows", "rewrites": "Rewrites"},
    "Sources": {
        "sources": "Engines",
        "import": "Import",
        "imports": "Past imports",
        "intakes": "Intake",
        "executions": "Executions",
    },
    "Decisions": {"decisions": "Decisions", "audit": "Audit"},
}
_TABS = {
    "Summary": {"automation": "Summary"},
    "Readiness": {"readiness": "Readiness"},
    "Runs": {"runs": "Runs"},
    "Divergences": {"divergences": "Divergences"},
    "Rates": {"rates": "Rates"},
    "Coverage": {"coverage": "Missing runs", "segments": "Segments"},
    "Steps": {"automation-steps": "Step credit", "step-map": "Pair steps"},
    "Versions": {"automation-versions": "Versions"},
    "Decisions": {"decisions": "Decisions"},
    "Settings": {
        "automation-settings": "Comparison",
        "policy": "Policy",
        "rules": "Rules",
        "automation-owner": "Owner and date",
    },
}
_NEEDS = {"import": Capability.REPORT}

# Lists of all automations. One that is filtered to a single automation is a tab of its home.
LISTS = ("runs", "divergences", "rules", "decisions")
OF_AN_AUTOMATION = {route for pages in _TABS.values() for route in pages}


class Link(NamedTuple):
    label: str
    address: str
    is_current: bool


def places(actor: Actor, path: str, route: str, *, is_at_a_home: bool) -> dict[str, Any]:
    """`pages` are those of the current place, if this page is one of them."""
    links, pages = [], []
    for place, routes in _PLACES.items():
        allowed = {name: label for name, label in routes.items() if actor.can(_NEEDS.get(name, Capability.READ))}
        own = [Link(label, reverse(name), name == route) for name, label in allowed.items()]
        if own:
            is_here = place == "Overview" if is_at_a_home else _holds(own, path)
            links.append(Link(place if actor.can(Capability.READ) else own[0].label, own[0].address, is_here))
        if route in allowed and len(own) > 1 and not is_at_a_home:
            pages = own
    return {"places": links, "pages": pages}


def _holds(pages: Iterable[Link], path: str) -> bool:
    return any(page.is_current or (page.address != "/" and path.startswith(page.address)) for page in pages)


def tabs(automation: Automation, route: str) -> dict[str, Any]:
    named = {"project_id": automation.project.ref, "automation_id": automation.ref}

    def address(name: str) -> str:
        return reverse(name, query=named) if name in LISTS else reverse(name, args=[automation.pk])

    current: Mapping[str, str] = next(routes for routes in _TABS.values() if route in routes)
    return {
        "tabs": [Link(tab, address(next(iter(routes))), routes is current) for tab, routes in _TABS.items()],
        "pages": [Link(label, address(name), name == route) for name, label in current.items() if len(current) > 1],
    }
