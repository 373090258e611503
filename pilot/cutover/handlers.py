from functools import cache

from pilot.cutover import snapshots
from pilot.cutover.webhook.delivery import take_a_turn
from pilot.cutover.webhook.options import webhook_options
from pilot.jobs.registry import every

_options = cache(webhook_options)

every(3)(snapshots.refresh_due)


@every(1)
def announce() -> None:
    if _options().webhook_url:
        take_a_turn(_options())
