"""Reads executions and connections."""

from collections.abc import Mapping

from django.db.models import QuerySet

from pilot.core.actor import Actor
from pilot.durable.adapters.connections import Connection, Permissions, serves
from pilot.durable.models import Execution
from pilot.durable.options import durable_options
from pilot.durable.outcomes import UNFINISHED
from pilot.durable.requests import POSTED
from pilot.durable.schemas import ExecutionQuery
from pilot.storage.keyset import Listing


def executions(actor: Actor) -> QuerySet[Execution]:
    return actor.scope(Execution.objects.select_related("project", "run"))


def filter_executions(actor: Actor, query: ExecutionQuery) -> Listing[Execution]:
    lookups = {"project_id": "project__ref", "automation_id": "automation_ref", "run_id": "run_ref"}
    return Listing([query.narrow(executions(actor), **lookups, run="run", kind="kind", state="state")])


def unfinished_counts(actor: Actor, up_to: int) -> dict[str, int]:
    """By state."""
    visible = executions(actor).values("pk")
    return {state.value: visible.filter(state=state)[:up_to].count() for state in UNFINISHED}


def connection_permissions() -> Mapping[str, Permissions]:
    """What each connection allows. Nothing here loads an adapter: only a worker does."""
    return {POSTED: Connection(adapter=None), **durable_options().connections}


def connections_for(actor: Actor, project_ref: str = "") -> list[tuple[str, Permissions]]:
    """Those that serve this project or, with none, any of the actor's."""
    wanted = {project_ref} if project_ref else actor.projects
    return [
        (name, permissions)
        for name, permissions in connection_permissions().items()
        if wanted is None or any(serves(permissions, ref) for ref in wanted)
    ]
