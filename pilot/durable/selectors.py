"""Reads executions, connections and workers."""

import time
from collections.abc import Mapping

from django.db.models import QuerySet

from pilot.core.actor import Actor
from pilot.durable.conf import load_settings
from pilot.durable.connections import Connection, Terms, serves
from pilot.durable.models import Execution
from pilot.durable.requests import POSTED
from pilot.jobs.models import Worker
from pilot.jobs.selectors import DEAD_AFTER
from pilot.runs.models import Run


def executions(actor: Actor) -> QuerySet[Execution]:
    return actor.scope(Execution.objects.select_related("project", "run"))


def connection_terms() -> Mapping[str, Terms]:
    """What each connection allows. Nothing here loads an adapter: only a worker does."""
    return {POSTED: Connection(adapter=None), **load_settings().connections}


def connections_for(actor: Actor, project_ref: str = "") -> list[tuple[str, Terms]]:
    """Those that serve this project or, with none, any of the actor's."""
    wanted = {project_ref} if project_ref else actor.projects
    return [
        (name, terms)
        for name, terms in connection_terms().items()
        if wanted is None or any(serves(terms, ref) for ref in wanted)
    ]


def find_run(project_ref: str, automation_ref: str, run_ref: str) -> Run | None:
    runs = Run.objects.select_related("automation__project")
    return runs.filter(ref=run_ref, automation__ref=automation_ref, automation__project__ref=project_ref).first()


def living_workers() -> list[str]:
    alive = Worker.objects.filter(stopped=False, seen_ns__gt=time.time_ns() - DEAD_AFTER)
    return list(alive.values_list("name", flat=True))
