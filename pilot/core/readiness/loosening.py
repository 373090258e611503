"""Which changes of a setting make readiness easier to reach. Names are a setting's, or `policy.KEY`."""

import json
import math
from typing import Any

from pilot.core.phrases import exact_share
from pilot.core.settings import DEFAULT_FAILURE_INCREASE

SHARES = ("max_mismatch_rate", "min_coverage", "min_success_share", "max_failure_increase")

_CEILINGS = ("max_mismatch_rate", "max_run_hours", "max_silence_hours", "max_slowdown", "grace_seconds")
_FLOORS = (
    "min_clean_runs",
    "min_coverage",
    "min_failed_runs",
    "min_soak_hours",
    "min_success_share",
    "require_outputs",
)
# A shorter window forgets mismatches and a longer one admits stale runs. Statuses decide what counts as a match.
_EITHER_WAY = ("window_days", "status_map", "in_flight_statuses", "success_statuses", "failure_statuses")


def loosens(name: str, before: Any, after: Any) -> bool:
    key = name.removeprefix("policy.")
    if key in _EITHER_WAY:
        return bool(before != after)
    if key == "evidence_versions":
        return bool(before != after == "all")
    if key == "max_failure_increase":
        return bool((after or DEFAULT_FAILURE_INCREASE) > (before or DEFAULT_FAILURE_INCREASE))
    # Unset, max_slowdown allows any slowdown, and min_clean_runs is a way through that no number of runs opens.
    old, new = (math.inf if value is None else value for value in (before, after))
    return bool(new > old) if key in _CEILINGS else key in _FLOORS and bool(new < old)


def shown(name: str, value: Any) -> str:
    if value is None:
        return "unset"
    if name.removeprefix("policy.") in SHARES:
        return exact_share(value)
    return f"{value:.12g}" if type(value) in (int, float) else json.dumps(value, ensure_ascii=False)
