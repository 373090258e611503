"""Projects come into being when first named."""

from collections.abc import Collection
from typing import Any

from pilot.access.models import Project
from pilot.storage import bulk


def ensure_projects(refs: Collection[str]) -> dict[str, int]:
    """Each ref's id. Call it inside a write transaction, before taking any lock."""
    query = "SELECT ref, id FROM access_project WHERE ref IN ({})"
    ids = dict(bulk.select(query, set(refs)))
    if missing := set(refs) - ids.keys():
        # In one order, or two requests that name the same new projects would deadlock.
        rows = [(ref, "[]", "{}") for ref in sorted(missing)]
        bulk.insert_new(Project, ("ref", "failure_categories", "defaults"), rows)
        ids |= dict(bulk.select(query, missing))
    return ids


def ensure_project(ref: str) -> Project:
    return Project.objects.get(pk=ensure_projects([ref])[ref])


def lock_projects(ids: Collection[int]) -> None:
    bulk.lock_rows(Project, ids)


def save_project_settings(project: Project, *, defaults: dict[str, Any], failure_categories: list[str]) -> None:
    """The caller holds the project's lock, and has its runs judged again."""
    Project.objects.filter(pk=project.pk).update(defaults=defaults, failure_categories=failure_categories)
