"""Turns a refusal into an answer: JSON for the API, a fragment for htmx, a page otherwise."""

from collections.abc import Sequence
from dataclasses import asdict

from django.conf import settings
from django.contrib.sessions.exceptions import SessionInterrupted
from django.core.exceptions import DisallowedHost, RequestDataTooBig, TooManyFieldsSent, TooManyFilesSent
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.http.multipartparser import MultiPartParserError
from django.template.loader import render_to_string

from pilot.config.faults import Cause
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
from pilot.core.roles import Capability
from pilot.formats import traces

_STATUSES = {
    UnauthenticatedError: 401,
    ForbiddenError: 403,
    ConflictError: 409,
    TooLargeError: 413,
    UnsupportedError: 415,
    ThrottledError: 429,
}
_TITLES = {403: "Not allowed", 404: "Not found", 500: "Something went wrong", 503: "Unavailable for a moment"}
# For a sender. The log has the fix, for whoever runs the server.
_UNAVAILABLE: dict[Cause | None, str] = {
    Cause.FULL: "the server's disk is full",
    Cause.DISK_ERROR: "the server's disk is full or failing",
    Cause.READ_ONLY: "the database is read-only",
    Cause.LOCKED: "the database is busy",
    Cause.UNREACHABLE: "the database is unreachable",
}
RETRY_AFTER_SECONDS = 2
TOO_LARGE = Problem(None, "body_too_large", "a request holds at most 16 MiB")


def status_of(refusal: RefusedError) -> int:
    return next((status for kind, status in _STATUSES.items() if isinstance(refusal, kind)), 400)


def refuse(request: HttpRequest, status: int, problems: Sequence[Problem], revision: str = "") -> HttpResponse:
    """`revision` covers what the problems say has changed. A form takes it over, so that a second try goes through."""
    response: HttpResponse
    if request.path == "/api/v1/otlp/v1/traces":  # OTLP wants a Status, in the request's encoding
        encoding = traces.encoding_of(request.headers.get("Content-Type", "")) or traces.JSON
        response = HttpResponse(encoding.failure("; ".join(map(str, problems))), encoding.media_type, status)
    elif request.path.startswith(("/api/", "/healthz", "/metrics")):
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
            "may_read": not hasattr(request, "actor") or request.actor.can(Capability.READ),
        }
        response = HttpResponse(render_to_string("web/error.html", context), status=status)
    if status == 401:
        response["WWW-Authenticate"] = "Bearer"
    return response


def unavailable(request: HttpRequest, cause: Cause | None) -> HttpResponse:
    message = f"{_UNAVAILABLE.get(cause, 'the database is busy or unreachable')}; send the same request again"
    response = refuse(request, 503, [Problem(None, "unavailable", message)])
    response["Retry-After"] = str(RETRY_AFTER_SECONDS)
    return response


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    """What Django refuses before a view can. Its own words would quote the request."""
    status, rule = 400, "bad_request"
    match exception:
        case RequestDataTooBig():
            return refuse(request, 413, [TOO_LARGE])
        case DisallowedHost():
            message = "the request's host is not in PILOT_ALLOWED_HOSTS"
        case TooManyFilesSent():
            status, rule = 413, "too_many_files"
            message = f"an upload holds at most {settings.DATA_UPLOAD_MAX_NUMBER_FILES} files; send them in parts"
        case TooManyFieldsSent():
            message = f"a form or a query holds at most {settings.DATA_UPLOAD_MAX_NUMBER_FIELDS:,} values"
        case MultiPartParserError():
            message = "the upload is not a whole multipart form; send it again"
        case SessionInterrupted():
            message = "your sign-in ended meanwhile; sign in again"
        case _:
            message = "the request is malformed; a form must be in UTF-8"
    return refuse(request, status, [Problem(None, rule, message)])


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return refuse(request, 403, [Problem(None, "forbidden", "this is not allowed")])


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    message = "this form has expired; reload the page and try again (behind TLS, set PILOT_BEHIND_TLS_PROXY)"
    return refuse(request, 403, [Problem(None, "csrf", message)])


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return refuse(request, 404, [Problem(None, "not_found", "there is nothing here, or it is outside your projects")])


def server_error(request: HttpRequest) -> HttpResponse:
    return refuse(request, 500, [Problem(None, "internal_error", "the server failed; its log says where")])
