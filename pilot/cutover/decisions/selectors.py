"""Reads decisions."""

from django.db.models import QuerySet

from pilot.core.actor import Actor
from pilot.cutover.decisions.schemas import DecisionQuery
from pilot.cutover.models import Decision
from pilot.storage.keyset import Listing


def visible_decisions(actor: Actor) -> QuerySet[Decision]:
    """With their automation and project. The evidence is loaded on first use."""
    found = Decision.objects.select_related("automation__project").defer("evidence_json")
    return actor.scope(found, "automation__project__ref")


def proposed_decisions(actor: Actor) -> QuerySet[Decision]:
    """Oldest first."""
    return visible_decisions(actor).filter(state=Decision.State.PROPOSED).order_by("pk")


def filter_decisions(actor: Actor, query: DecisionQuery) -> Listing[Decision]:
    refs = {"project_id": "automation__project__ref", "automation_id": "automation__ref"}
    return Listing([query.narrow(visible_decisions(actor), state="state", action="action", **refs)])
