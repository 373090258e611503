"""The access log, and the one place where refusals and database faults become answers."""

import logging
import time
from collections.abc import Callable

from django.conf import settings
from django.db import InterfaceError, InternalError, OperationalError, connection
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.middleware.common import CommonMiddleware

from pilot.config.faults import Cause, cause_of
from pilot.config.gateway import BODY_STALLED
from pilot.config.priority import going_first
from pilot.core.errors import Problem, RefusedError
from pilot.web.errors import TOO_LARGE, refuse, status_of, unavailable

logger = logging.getLogger("pilot.requests")

Responder = Callable[[HttpRequest], HttpResponse]
_METHODS = frozenset({"GET", "HEAD", "POST", "PATCH", "PUT", "DELETE", "OPTIONS"})
_STALLED = Problem(None, "request_timeout", "the request's body did not arrive in time; send it again")


def log_requests(respond: Responder) -> Responder:
    """Logs the route's pattern, never the path or query that was typed. A plain read is logged at debug level."""

    def middleware(request: HttpRequest) -> HttpResponse:
        started = time.perf_counter()
        response = respond(request)
        level = logging.DEBUG if request.method == "GET" and response.status_code < 400 else logging.INFO
        if logger.isEnabledFor(level):
            facts = {
                "method": request.method if request.method in _METHODS else None,
                "route": request.resolver_match.route if request.resolver_match else None,
                "status": response.status_code,
                "ms": round((time.perf_counter() - started) * 1000, 1),
            }
            if rule := getattr(request, "refused_by", None):
                facts["rule"] = rule
            logger.log(level, "request", extra={"facts": facts})
        return response

    return middleware


def pages_first(respond: Responder) -> Responder:
    def middleware(request: HttpRequest) -> HttpResponse:
        if request.method != "GET" or request.path.startswith("/api/"):
            return respond(request)
        with going_first():
            return respond(request)

    return middleware


def _declared_length(request: HttpRequest) -> int:
    length = request.META.get("CONTENT_LENGTH") or "0"
    return int(length) if str(length).isdecimal() else 0


class SlashMiddleware(CommonMiddleware):
    """The API never redirects: most clients would turn the POST into a GET, or drop it, and a report would be lost."""

    def should_redirect_with_slash(self, request: HttpRequest) -> bool:
        return not request.path.startswith("/api/") and super().should_redirect_with_slash(request)

    def process_response(self, request: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
        is_unrouted = response.status_code == 404 and request.resolver_match is None
        if is_unrouted and request.path.startswith("/api/") and super().should_redirect_with_slash(request):
            response = refuse(request, 404, [Problem(None, "not_found", "this route ends with a slash; add one")])
        return super().process_response(request, response)


class RefusalMiddleware:
    def __init__(self, respond: Responder) -> None:
        self._respond = respond

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if _declared_length(request) > settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
            return refuse(request, 413, [TOO_LARGE])
        if request.META.get(BODY_STALLED):
            return refuse(request, 408, [_STALLED])
        return self._respond(request)

    def process_exception(self, request: HttpRequest, fault: Exception) -> HttpResponse | None:
        if isinstance(fault, RefusedError):
            request.refused_by = fault.rule  # type: ignore[attr-defined]
            return refuse(request, status_of(fault), fault.problems, getattr(fault, "revision", ""))
        cause = cause_of(fault)
        if isinstance(fault, OperationalError | InterfaceError | InternalError) or cause is Cause.FULL:
            logger.warning("the database is unavailable", exc_info=fault)
            if not connection.in_atomic_block:
                connection.close()  # the next request connects afresh
            return unavailable(request, cause)
        return None
