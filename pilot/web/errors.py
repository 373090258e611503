"""Turns a refusal into an answer: JSON for the API, a fragment for htmx, a page otherwise."""

from collections.abc import Sequence
from dataclasses import asdict

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string

from pilot.core.errors import (
    ConflictError,
    ForbiddenError,
    Problem,
    RefusedError,
    ThrottledError,
    TooLargeError,
    UnauthenticatedError,
    UnsupportedError,
)

_STATUSES = {
    UnauthenticatedError: 401,
    ForbiddenError: 403,
    ConflictError: 409,
    TooLargeError: 413,
    UnsupportedError: 415,
    ThrottledError: 429,
}
_TITLES = {403: "Not allowed", 404: "Not found", 500: "Something went wrong", 503: "Unavailable for a moment"}
RETRY_AFTER_SECONDS = 2


def status_of(refusal: RefusedError) -> int:
    return next((status for kind, status in _STATUSES.items() if isinstance(refusal, kind)), 400)


def refuse(request: HttpRequest, status: int, problems: Sequence[Problem], revision: str = "") -> HttpResponse:
    """`revision` covers what the problems say has changed. A form takes it over, so that a second try goes through."""
    response: HttpResponse
    if request.path.startswith(("/api/", "/healthz", "/metrics")):
        response = JsonResponse({"errors": [asdict(problem) for problem in problems]}, status=status)
    elif request.headers.get("HX-Request") and request.method == "POST" and status < 500:
        # The form stays as it was typed, and only its error box changes. htmx swaps on 200 alone.
        fragment = render_to_string("web/problems.html", {"problems": problems, "revision": revision})
        response = HttpResponse(fragment, headers={"Pilot-Refused": str(status)})
    else:
        # No request context: this page must render while the database is down.
        context = {
            "problems": problems,
            "title": _TITLES.get(status, "Refused"),
            "was_posted": request.method == "POST",
            "has_changed": bool(revision),
        }
        response = HttpResponse(render_to_string("web/error.html", context), status=status)
    if status == 401:
        response["WWW-Authenticate"] = "Bearer"
    return response


def unavailable(request: HttpRequest) -> HttpResponse:
    message = "the database is busy or unreachable; send the same request again"
    response = refuse(request, 503, [Problem(None, "unavailable", message)])
    response["Retry-After"] = str(RETRY_AFTER_SECONDS)
    return response


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    message = "the request is malformed, or its host is not in PILOT_ALLOWED_HOSTS"
    return refuse(request, 400, [Problem(None, "bad_request", message)])


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return refuse(request, 403, [Problem(None, "forbidden", "this is not allowed")])


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    message = "this form has expired; reload the page and try again (behind TLS, set PILOT_BEHIND_TLS_PROXY)"
    return refuse(request, 403, [Problem(None, "csrf", message)])


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return refuse(request, 404, [Problem(None, "not_found", "there is nothing here, or it is outside your projects")])


def server_error(request: HttpRequest) -> HttpResponse:
    return refuse(request, 500, [Problem(None, "internal_error", "the server failed; its log says where")])
