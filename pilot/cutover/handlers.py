from functools import cache

from pilot.cutover.readiness.services import refresh_due
from pilot.cutover.webhook.delivery import deliver_next
from pilot.cutover.webhook.options import webhook_options
from pilot.jobs.registry import every

_options = cache(webhook_options)

every(3)(refresh_due)


@every(1)
def announce() -> None:
    if _options().webhook_url:
        deliver_next(_options())
