"""Which changes of a setting make readiness easier to reach. Names are a setting's, or `policy.KEY`."""

import json
import math
from typing import Any

from pilot.core.phrases import exact_share

SHARES = ("max_mismatch_rate", "min_coverage")

_CEILINGS = ("max_mismatch_rate", "max_run_hours", "max_silence_hours", "max_slowdown", "grace_seconds")
_FLOORS = ("min_clean_runs", "min_coverage", "min_failed_runs", "min_soak_hours")
# A shorter window forgets mismatches and a longer one admits stale runs. Statuses decide what counts as a match.
_EITHER_WAY = ("window_days", "status_map", "in_flight_statuses", "success_statuses")


def loosens(name: str, before: Any, after: Any) -> bool:
    key = name.removeprefix("policy.")
    if key in _EITHER_WAY:
        return bool(before != after)
    # Unset, max_slowdown allows any slowdown, and min_clean_runs is a way through that no number of runs opens.
    old, new = (math.inf if value is None else value for value in (before, after))
    return bool(new > old) if key in _CEILINGS else key in _FLOORS and bool(new < old)


def shown(name: str, value: Any) -> str:
    if value is None:
        return "unset"
    if name.removeprefix("policy.") in SHARES:
        return exact_share(value)
    return f"{value:.12g}" if isinstance(value, int | float) else json.dumps(value, ensure_ascii=False)
