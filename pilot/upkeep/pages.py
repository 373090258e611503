"""What monitors read, and the Workers page."""

from dataclasses import asdict

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_safe
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from pilot.access.authentication import bearer_actor
from pilot.core.roles import Capability
from pilot.cutover.webhook.delivery import webhook_status
from pilot.durable.selectors import connections_for, unfinished_counts
from pilot.jobs.selectors import latest_workers, living_workers, work_health
from pilot.upkeep.health import health
from pilot.upkeep.metrics import Metrics
from pilot.upkeep.schemas import HealthQuery
from pilot.web.errors import RETRY_AFTER_SECONDS
from pilot.web.inputs import read_record
from pilot.web.pages import PageRequest, page

_SHOWN_WORKERS = 50
_COUNT_UP_TO = 10_000


@csrf_exempt
@require_safe
@never_cache
def healthz(request: HttpRequest) -> HttpResponse:
    """Reports are taken and judged with no worker, so a missing one fails only the monitor that asks about it."""
    required = read_record(HealthQuery, request.GET).require
    found = health()
    if found.database == "ok" and (required == "database" or found.worker == "ok"):
        return JsonResponse(asdict(found))
    return JsonResponse(asdict(found), status=503, headers={"Retry-After": str(RETRY_AFTER_SECONDS)})


@csrf_exempt
@require_safe
@never_cache
def metrics(request: HttpRequest) -> HttpResponse:
    actor = bearer_actor(request)
    actor.require(Capability.READ)
    return HttpResponse(generate_latest(Metrics(actor)), content_type=CONTENT_TYPE_PLAIN_0_0_4)


@page(Capability.READ)
def workers(request: PageRequest) -> HttpResponse:
    work = work_health()
    context = {
        "workers": latest_workers(_SHOWN_WORKERS),
        "living": living_workers(),
        "counts": unfinished_counts(request.actor, _COUNT_UP_TO),
        "count_limit": _COUNT_UP_TO,
        "lag_ms": round(work.lag_seconds * 1000),
        "is_lagging": work.is_lagging,
        "connections": connections_for(request.actor),
        "enabled": settings.PILOT.durable_enabled,
        "webhook": webhook_status(),
        "is_shared": bool(settings.PILOT.database_url),
    }
    return render(request, "upkeep/workers.html#health" if request.htmx else "upkeep/workers.html", context)
