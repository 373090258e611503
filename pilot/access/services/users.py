"""Creates and changes users. A user is deactivated, never deleted, so a name in the audit log keeps its meaning."""

from django.contrib.auth.hashers import make_password
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError

from pilot.access.models import User
from pilot.access.schemas import NewUser, UserChange
from pilot.access.selectors import shown_of_user
from pilot.audit import services as audit
from pilot.core.actor import Actor
from pilot.core.errors import ConflictError, RefusedError
from pilot.core.revisions import require_unchanged
from pilot.core.roles import Capability, Role
from pilot.storage.transactions import write_transaction


def hashed(password: str) -> str:
    """Slow on purpose, so call it outside a transaction."""
    try:
        validate_password(password)
    except ValidationError:
        raise RefusedError("weak_password", "must have 12 characters or more, and not be common", "password") from None
    return make_password(password)


def create_user(actor: Actor, request: NewUser) -> User:
    actor.require(Capability.ADMIN)
    values = {"role": request.role, "projects": list(request.projects)}
    password = hashed(request.password)
    with write_transaction():
        user, is_new = User.objects.get_or_create(username=request.username, defaults={**values, "password": password})
        if not is_new:
            raise ConflictError("name_taken", "belongs to another user or service account", "username")
        audit.record(actor, "user.create", f"user:{user.username}", role=user.role, projects=user.projects)
    return user


def change_user(actor: Actor, user: User, change: UserChange) -> None:
    actor.require(Capability.ADMIN)
    if user.pk == actor.user_id and (change.role is not Role.ADMIN or change.projects or not change.is_active):
        raise ConflictError("own_access", "another admin must reduce your access, so that one admin always remains")
    if change.password and user.is_service:
        raise RefusedError("service_account", "a service account has tokens, not a password", "password")
    values = {"role": change.role, "projects": list(change.projects), "is_active": change.is_active}
    password = {"password": hashed(change.password)} if change.password else {}
    with write_transaction():
        user = User.objects.select_for_update().get(pk=user.pk)
        require_unchanged(change.revision, shown_of_user(user))
        before = {name: getattr(user, name) for name in values}
        User.objects.filter(pk=user.pk).update(**values, **password)
        subject = f"user:{user.username}"
        audit.record(actor, "user.change", subject, before=before, after=values, password_reset=bool(password))


def change_own_password(user: User, old: str, new: str) -> None:
    if not user.check_password(old):
        raise RefusedError("wrong_password", "is not your current password", "old_password")
    user.password = hashed(new)
    with write_transaction():
        user.save(update_fields=["password"])
        audit.record(user.actor, "user.change_password", f"user:{user.username}")


def ensure_service_account(name: str, role: Role) -> tuple[User, bool]:
    """Inside a write transaction: the user of that name, locked, and whether it had to be made."""
    defaults = {"role": role, "is_service": True, "password": "!"}
    return User.objects.select_for_update().get_or_create(username=name, defaults=defaults)
