"""Reads projects, users and tokens."""

from collections.abc import Collection

from django.db.models import QuerySet

from pilot.access.models import Project, Token, User
from pilot.core.actor import Actor
from pilot.core.revisions import Shown


def visible_projects(actor: Actor) -> QuerySet[Project]:
    return actor.scope(Project.objects.all(), "ref")


def project_refs(actor: Actor) -> list[str]:
    return list(visible_projects(actor).order_by("ref").values_list("ref", flat=True))


def named_project(ref: str) -> Project | None:
    return Project.objects.filter(ref=ref).first()


def all_tokens() -> QuerySet[Token]:
    """Oldest first."""
    return Token.objects.select_related("owner").order_by("pk")


def failure_categories_by_project(refs: Collection[str]) -> dict[str, list[str]]:
    """A project that does not exist is left out."""
    return dict(Project.objects.filter(ref__in=refs).values_list("ref", "failure_categories"))


def shown_of_user(user: User) -> list[Shown]:
    return [
        Shown(f"the role is {user.role}"),
        Shown(f"the projects are {', '.join(user.projects) or 'all of them'}"),
        Shown(f"the user is {'active' if user.is_active else 'deactivated'}"),
    ]
