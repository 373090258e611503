"""What monitors read."""

from dataclasses import asdict

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_safe
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from pilot.access.authentication import bearer_actor
from pilot.core.roles import Capability
from pilot.upkeep.health import health
from pilot.upkeep.metrics import Metrics
from pilot.upkeep.schemas import HealthQuery
from pilot.web.errors import RETRY_AFTER_SECONDS
from pilot.web.inputs import read_record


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
