"""API tokens: `pilot_PREFIX_SECRET`. The prefix finds the row, and the hash of the whole proves it."""

import hashlib
import secrets
import time

from pilot.access.models import Token, User
from pilot.access.schemas import NewToken
from pilot.access.services.users import ensure_service_account
from pilot.audit import services as audit
from pilot.core.actor import Actor
from pilot.core.errors import RefusedError
from pilot.core.roles import CAPABILITIES, Capability, smallest_role_with
from pilot.storage.transactions import write_transaction


def sha256(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def create_token(actor: Actor, request: NewToken) -> str:
    """Returns the token, which cannot be read again."""
    actor.require(Capability.ADMIN)
    prefix = secrets.token_hex(6)
    secret = f"pilot_{prefix}_{secrets.token_urlsafe(32)}"
    projects = list(request.projects)
    with write_transaction():
        owner, is_new = ensure_service_account(request.owner, request.role)
        _make_room(owner, request)
        Token.objects.create(prefix=prefix, sha256=sha256(secret), owner=owner, role=request.role, projects=projects)
        if is_new:
            audit.record(actor, "user.create", f"user:{owner.username}", role=owner.role, service=True)
        audit.record(
            actor, "token.create", f"token:{prefix}", owner=owner.username, role=request.role, projects=projects
        )
    return secret


def _make_room(owner: User, request: NewToken) -> None:
    """A service account's role is what its tokens need. A person's token never outgrows the person."""
    if not owner.is_active:
        raise RefusedError("inactive_user", "is deactivated; activate the user first", "owner")
    if owner.projects and not set(request.projects) <= set(owner.projects):
        raise RefusedError("beyond_owner", "must be among its owner's projects", "projects")
    if CAPABILITIES[request.role] <= CAPABILITIES[owner.role]:
        return
    if not owner.is_service:
        raise RefusedError("beyond_owner", f"is more than its owner's role, {owner.role}", "role")
    owner.role = smallest_role_with(CAPABILITIES[request.role] | CAPABILITIES[owner.role])
    owner.save(update_fields=["role"])


def revoke_token(actor: Actor, token: Token) -> None:
    actor.require(Capability.ADMIN)
    with write_transaction():
        if Token.objects.filter(pk=token.pk, revoked_ns=None).update(revoked_ns=time.time_ns()):
            audit.record(actor, "token.revoke", f"token:{token.prefix}", owner=token.owner.username)
