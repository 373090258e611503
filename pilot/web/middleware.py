"""The access log, and the one place where refusals and database faults become answers."""

import logging
import time
from collections.abc import Callable

from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from django.db import InterfaceError, InternalError, OperationalError, connection
from django.http import HttpRequest, HttpResponse

from pilot.core.errors import Problem, RefusedError
from pilot.web.errors import refuse, status_of, unavailable

logger = logging.getLogger("pilot.requests")

Responder = Callable[[HttpRequest], HttpResponse]
_METHODS = frozenset({"GET", "HEAD", "POST", "PATCH", "PUT", "DELETE", "OPTIONS"})
_TOO_LARGE = Problem(None, "body_too_large", "a request holds at most 16 MiB")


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
            logger.log(level, "request", extra={"facts": facts})
        return response

    return middleware


class RefusalMiddleware:
    def __init__(self, respond: Responder) -> None:
        self._respond = respond

    def __call__(self, request: HttpRequest) -> HttpResponse:
        length = request.META.get("CONTENT_LENGTH") or "0"
        if length.isdecimal() and int(length) > settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
            return refuse(request, 413, [_TOO_LARGE])
        return self._respond(request)

    def process_exception(self, request: HttpRequest, fault: Exception) -> HttpResponse | None:
        if isinstance(fault, RefusedError):
            return refuse(request, status_of(fault), fault.problems)
        if isinstance(fault, RequestDataTooBig):
            return refuse(request, 413, [_TOO_LARGE])
        if isinstance(fault, OperationalError | InterfaceError | InternalError):
            logger.warning("the database is unavailable", extra={"facts": {"exception": type(fault).__name__}})
            if not connection.in_atomic_block:
                connection.close()  # the next request connects afresh
            return unavailable(request)
        return None
