import logging
from dataclasses import asdict

from django.conf import settings

from pilot.jobs.registry import every
from pilot.upkeep import retention

logger = logging.getLogger(__name__)


@every(3600)
def apply_retention() -> None:
    if days := settings.PILOT.retention_days:
        totals = asdict(retention.prune(days))
        del totals["automations"]
        logger.info("retention applied", extra={"facts": totals})
