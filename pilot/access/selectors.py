"""Reads projects, users and tokens."""

import unicodedata
from collections.abc import Collection

from django.db.models import QuerySet

from pilot.access.models import Project, Token, User
from pilot.core.actor import Actor
from pilot.core.revisions import Shown
from pilot.core.roles import Capability


def visible_projects(actor: Actor) -> QuerySet[Project]:
    return actor.scope(Project.objects.all(), "ref")


def project_refs(actor: Actor) -> list[str]:
    return list(visible_projects(actor).order_by("ref").values_list("ref", flat=True))


def named_project(ref: str) -> Project | None:
    return Project.objects.filter(ref=ref).first()


def project_choices(actor: Actor) -> list[str]:
    """What a form offers as limits: the projects that have reported, and those to which someone is limited already."""
    if actor.projects is not None:
        return sorted(actor.projects)
    refs = set(project_refs(actor)) if actor.can(Capability.READ) else set()
    if actor.can(Capability.ADMIN):
        refs.update(*User.objects.values_list("projects", flat=True))
        refs.update(*Token.objects.filter(revoked_ns=None).values_list("projects", flat=True))
    return sorted(refs)


def folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()


def users_named(name: str) -> QuerySet[User]:
    """In any letter case: people first, then by age. It is compared here, since SQLite folds only ASCII."""
    wanted = folded(name)
    found = [pk for pk, username in User.objects.values_list("pk", "username") if folded(username) == wanted]
    return User.objects.filter(pk__in=found).order_by("is_service", "pk")


def user_named(name: str) -> User | None:
    """The exact spelling comes first."""
    return User.objects.filter(username=name).first() or users_named(name).first()


def active_users() -> QuerySet[User]:
    return User.objects.filter(is_active=True).order_by("is_service", "username")


def common_projects(*limits: Collection[str]) -> frozenset[str] | None:
    """None is every project, as an empty limit is."""
    sets = [frozenset(refs) for refs in limits if refs]
    return frozenset.intersection(*sets) if sets else None


def reach_of(token: Token) -> list[str] | None:
    allowed = common_projects(token.projects, token.owner.projects)
    return None if allowed is None else sorted(allowed)


def token_rows(owner: User | None = None) -> list[tuple[Token, list[str] | None]]:
    """Each with its reach. Those that work come first, the newest at the top."""
    tokens = (all_tokens().filter(owner=owner) if owner else all_tokens()).reverse()
    return [(token, reach_of(token)) for token in sorted(tokens, key=lambda token: token.revoked_ns is not None)]


def token_by_secret(secret: str) -> Token:
    return all_tokens().get(prefix=secret.split("_")[1])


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
