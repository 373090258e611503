"""What the frame around every page shows."""

from typing import Any

from django.conf import settings
from django.http import HttpRequest
from django.utils.functional import SimpleLazyObject

from pilot import __version__
from pilot.jobs.selectors import work_health


def frame(request: HttpRequest) -> dict[str, Any]:
    return {
        "actor": getattr(request, "actor", None),
        "work_health": SimpleLazyObject(work_health),
        "is_sample_data": settings.PILOT.sample_data,
        "pilot_version": __version__,
    }
