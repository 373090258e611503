"""API tokens: `pilot_PREFIX_SECRET`. The prefix finds the row, and the hash of the whole proves it."""

import base64
import hashlib
import secrets
import time

from django.db.models import QuerySet
from django.utils.crypto import salted_hmac

from pilot.access.models import Token, User
from pilot.access.schemas import NewServiceAccount, NewToken, TokenRequest
from pilot.access.services.names import ensure_service_account, lock_names, require_free_name
from pilot.audit import services as audit
from pilot.core.actor import Actor
from pilot.core.errors import ConflictError, RefusedError
from pilot.core.roles import CAPABILITIES, Capability, smallest_role_with
from pilot.core.times import SECOND
from pilot.storage.transactions import write_transaction

_SECOND_CLICK = 30 * SECOND


def sha256(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def create_token(actor: Actor, request: NewToken) -> str:
    """Returns the token, which cannot be read again. An unknown owner becomes a service account."""
    if request.owner != actor.name or actor.token_prefix:
        actor.require(Capability.ADMIN)
    secret = _secret(actor, request)
    with write_transaction():
        if _was_just_made(secret):
            return secret
        owner, is_new = ensure_service_account(request.owner, request.role)
        _make_room(owner, request)
        _store(actor, secret, owner, request, is_new_owner=is_new)
    return secret


def create_service_account(actor: Actor, request: NewServiceAccount) -> str:
    """Returns its first token. The account reaches no further than that token."""
    actor.require(Capability.ADMIN)
    secret = _secret(actor, request)
    with write_transaction():
        if _was_just_made(secret):
            return secret
        require_free_name(request.name, "name")
        owner, _ = ensure_service_account(request.name, request.role, request.projects)
        _store(actor, secret, owner, request, is_new_owner=True)
    return secret


def _secret(actor: Actor, request: TokenRequest) -> str:
    """A form that is sent twice gives the same token. Its key is random, and is kept nowhere but in that page."""
    seed = f"{actor.name} {request.model_dump_json()}" if request.form_key else secrets.token_hex(32)
    noise = salted_hmac("pilot.token", seed, algorithm="sha512").digest()
    return f"pilot_{noise[:6].hex()}_{base64.urlsafe_b64encode(noise[6:38]).decode().rstrip('=')}"


def _was_just_made(secret: str) -> bool:
    lock_names()  # a second click waits here for the first
    token = Token.objects.filter(prefix=secret.split("_")[1]).first()
    if token and (token.revoked_ns or time.time_ns() - token.created_ns > _SECOND_CLICK):
        raise ConflictError("already_made", "this form has made its token; reload the page to make another")
    return token is not None


def _store(actor: Actor, secret: str, owner: User, request: TokenRequest, *, is_new_owner: bool) -> None:
    prefix = secret.split("_")[1]
    reach = {"role": request.role, "projects": list(request.projects)}
    Token.objects.create(prefix=prefix, sha256=sha256(secret), owner=owner, label=request.label, **reach)
    if is_new_owner:
        subject = f"user:{owner.username}"
        audit.record(actor, "user.create", subject, role=owner.role, projects=owner.projects, service=True)
    subject = f"token:{prefix}"
    audit.record(actor, "token.create", subject, owner=owner.username, role=request.role, projects=reach["projects"])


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
    if token.owner_id != actor.user_id:
        actor.require(Capability.ADMIN)
    _revoke(actor, Token.objects.filter(pk=token.pk))


def revoke_tokens(actor: Actor, tokens: QuerySet[Token]) -> int:
    """How many of them still worked."""
    actor.require(Capability.ADMIN)
    return _revoke(actor, tokens)


def _revoke(actor: Actor, tokens: QuerySet[Token]) -> int:
    with write_transaction():
        working = tokens.filter(revoked_ns=None).select_related("owner").order_by("pk")
        ended = list(working.select_for_update(of=["self"]))
        Token.objects.filter(pk__in=[token.pk for token in ended]).update(revoked_ns=time.time_ns())
        for token in ended:
            audit.record(actor, "token.revoke", f"token:{token.prefix}", owner=token.owner.username)
    return len(ended)
