"""API tokens: `pilot_PREFIX_SECRET`. The prefix finds the row, and the hash of the whole proves it."""

import hashlib
import hmac
import json
import re
import secrets
import time

from pilot.access.models import Token, User
from pilot.audit import services as audit
from pilot.core.actor import Actor
from pilot.core.errors import RefusedError
from pilot.core.roles import CAPABILITIES, Capability, Role, smallest_role_with
from pilot.core.validation.base import Record
from pilot.core.validation.values import Refs, SafeRef
from pilot.storage import bulk
from pilot.storage.transactions import write_transaction

_SHAPE = re.compile(r"pilot_([0-9a-f]{12})_[\w-]{43}", re.ASCII)


class NewToken(Record):
    owner: SafeRef
    role: Role
    projects: Refs = ()


def sha256(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def create_token(actor: Actor, request: NewToken) -> str:
    """Returns the token, which cannot be read again."""
    actor.require(Capability.ADMIN)
    prefix = secrets.token_hex(6)
    secret = f"pilot_{prefix}_{secrets.token_urlsafe(32)}"
    projects = list(request.projects)
    with write_transaction():
        owner, is_new = User.objects.select_for_update().get_or_create(
            username=request.owner, defaults={"role": request.role, "is_service": True, "password": "!"}
        )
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


def actor_for_token(secret: str) -> Actor | None:
    if not (shape := _SHAPE.fullmatch(secret)):
        return None
    rows = bulk.select(
        "SELECT t.sha256, t.role, t.projects, u.id, u.username, u.role, u.projects"
        " FROM access_token t JOIN access_user u ON u.id = t.owner_id"
        " WHERE t.prefix = %s AND t.revoked_ns IS NULL AND u.is_active",
        shape[1],
    )
    if not rows or not hmac.compare_digest(rows[0][0], sha256(secret)):
        return None
    _, role, projects, user_id, name, owner_role, owner_projects = rows[0]
    limits = [frozenset(refs) for refs in map(json.loads, (projects, owner_projects)) if refs]
    allowed = frozenset.intersection(*limits) if limits else None
    return Actor(name, CAPABILITIES[role] & CAPABILITIES[owner_role], allowed, user_id, shape[1])
