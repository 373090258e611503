"""Reads projects and tokens."""

from django.db.models import QuerySet

from pilot.access.models import Project, Token
from pilot.core.actor import Actor


def visible_projects(actor: Actor) -> QuerySet[Project]:
    return actor.scope(Project.objects.all(), "ref")


def project_refs(actor: Actor) -> list[str]:
    return list(visible_projects(actor).order_by("ref").values_list("ref", flat=True))


def named_project(ref: str) -> Project | None:
    return Project.objects.filter(ref=ref).first()


def all_tokens() -> QuerySet[Token]:
    """Oldest first."""
    return Token.objects.select_related("owner").order_by("pk")
