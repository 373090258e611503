"""Tells who sent an API request."""

import hmac
import re

from django.http import HttpRequest
from pydantic_core import from_json
from rest_framework.authentication import BaseAuthentication
from rest_framework.request import Request

from pilot.access.chores import note_use
from pilot.access.selectors import common_projects
from pilot.access.services.tokens import sha256
from pilot.core.actor import Actor
from pilot.core.errors import UnauthenticatedError
from pilot.core.roles import CAPABILITIES
from pilot.storage import bulk


def bearer_actor(request: HttpRequest) -> Actor:
    """Only a token counts. A browser's session does not, so the API needs no CSRF token."""
    scheme, _, token = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
    if scheme.lower() == "bearer" and (actor := actor_for_token(token.strip())):
        return actor
    raise UnauthenticatedError("invalid_token", "send a valid token, as `Authorization: Bearer TOKEN`")


class BearerToken(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[None, Actor]:
        return None, bearer_actor(request)


_SHAPE = re.compile(r"pilot_([0-9a-f]{12})_[\w-]{43}", re.ASCII)


def actor_for_token(secret: str) -> Actor | None:
    if not (shape := _SHAPE.fullmatch(secret)):
        return None
    rows = bulk.select(
        "SELECT t.sha256, t.role, t.projects, t.last_used_ns, u.id, u.username, u.role, u.projects"
        " FROM access_token t JOIN access_user u ON u.id = t.owner_id"
        " WHERE t.prefix = %s AND t.revoked_ns IS NULL AND u.is_active",
        shape[1],
    )
    if not rows or not hmac.compare_digest(rows[0][0], sha256(secret)):
        return None
    _, role, projects, last_used_ns, user_id, name, owner_role, owner_projects = rows[0]
    note_use(shape[1], last_used_ns)
    allowed = common_projects(from_json(projects), from_json(owner_projects))
    return Actor(name, CAPABILITIES[role] & CAPABILITIES[owner_role], allowed, user_id, shape[1])
