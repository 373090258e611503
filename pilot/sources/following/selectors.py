"""Reads sources."""

from django.db.models import QuerySet

from pilot.core.actor import Actor
from pilot.runs.models import Automation
from pilot.sources.following.schemas import SourceQuery
from pilot.sources.models import EngineSource
from pilot.storage.keyset import Listing


def visible_sources(actor: Actor) -> QuerySet[EngineSource]:
    return actor.scope(EngineSource.objects.select_related("project").defer("cursor_json"))


def filter_sources(actor: Actor, query: SourceQuery) -> Listing[EngineSource]:
    return Listing([query.narrow(visible_sources(actor), project_id="project__ref")])


def sources_of(automation: Automation) -> list[EngineSource]:
    sources = EngineSource.objects.filter(project=automation.project_id).defer("cursor_json").order_by("pk")
    return [source for source in sources if automation.ref in source.automation_refs]


def sources_behind(automation: Automation) -> tuple[str, ...]:
    return tuple(source.name for source in sources_of(automation) if source.is_behind)
