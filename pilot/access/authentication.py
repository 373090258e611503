"""Tells who sent an API request."""

from django.http import HttpRequest
from rest_framework.authentication import BaseAuthentication
from rest_framework.request import Request

from pilot.access.services.tokens import actor_for_token
from pilot.core.actor import Actor
from pilot.core.errors import UnauthenticatedError


def bearer_actor(request: HttpRequest) -> Actor:
    """Only a token counts. A browser's session does not, so the API needs no CSRF token."""
    scheme, _, token = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
    if scheme.lower() == "bearer" and (actor := actor_for_token(token.strip())):
        return actor
    raise UnauthenticatedError("invalid_token", "send a valid token, as `Authorization: Bearer TOKEN`")


class BearerToken(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[None, Actor]:
        return None, bearer_actor(request)
