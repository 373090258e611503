from django.db import connection
from django.http import HttpRequest, HttpResponse, JsonResponse

from pilot.jobs.health import work_health


def healthz(request: HttpRequest) -> HttpResponse:
    connection.ensure_connection()
    return JsonResponse({"database": "ok", "worker": "ok" if work_health().live_workers else "down"})
