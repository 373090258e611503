"""Creates and changes users. A user is deactivated, never deleted, so a name in the audit log keeps its meaning."""

from django.contrib.auth.hashers import make_password
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError

from pilot.access.models import User
from pilot.access.schemas import NewUser, UserChange
from pilot.access.selectors import shown_of_user
from pilot.access.services.names import require_free_name
from pilot.access.services.tokens import revoke_tokens
from pilot.audit import services as audit
from pilot.core.actor import Actor
from pilot.core.errors import ConflictError, RefusedError
from pilot.core.revisions import require_unchanged
from pilot.core.roles import Capability, Role
from pilot.storage.transactions import write_transaction


def hashed(password: str, name: str = "") -> str:
    """Slow on purpose, so call it outside a transaction."""
    try:
        validate_password(password, User(username=name))
    except ValidationError as flaw:
        raise RefusedError("weak_password", flaw.messages[0], "password") from None
    return make_password(password)


def create_user(actor: Actor, request: NewUser) -> User:
    actor.require(Capability.ADMIN)
    password = hashed(request.password, request.username)
    with write_transaction():
        require_free_name(request.username, "username")
        user = User.objects.create(
            username=request.username, role=request.role, projects=list(request.projects), password=password
        )
        audit.record(actor, "user.create", f"user:{user.username}", role=user.role, projects=user.projects)
    return user


def change_user(actor: Actor, user: User, change: UserChange) -> User:
    """Deactivation ends the user's sessions and tokens for good."""
    actor.require(Capability.ADMIN)
    if user.pk == actor.user_id and (change.role is not Role.ADMIN or change.projects or not change.is_active):
        raise ConflictError("own_access", "another admin must reduce your access, so that one admin always remains")
    if change.password and user.is_service:
        raise RefusedError("service_account", "a service account has tokens, not a password", "password")
    values = {"role": change.role, "projects": list(change.projects), "is_active": change.is_active}
    password = {"password": hashed(change.password, user.username)} if change.password else {}
    with write_transaction():
        user = User.objects.select_for_update().get(pk=user.pk)
        require_unchanged(change.revision, shown_of_user(user))
        before = {name: getattr(user, name) for name in values}
        deactivations = user.deactivations + (not change.is_active)
        User.objects.filter(pk=user.pk).update(**values, **password, deactivations=deactivations)
        if not change.is_active:
            revoke_tokens(actor, user.tokens.all())
        subject = f"user:{user.username}"
        audit.record(actor, "user.change", subject, before=before, after=values, password_reset=bool(password))
    user.refresh_from_db()
    return user


def change_own_password(user: User, old: str, new: str) -> None:
    if not user.check_password(old):
        raise RefusedError("wrong_password", "is not your current password", "old_password")
    user.password = hashed(new, user.username)
    with write_transaction():
        user.save(update_fields=["password"])
        audit.record(user.actor, "user.change_password", f"user:{user.username}")
