"""Which changes of a setting make readiness easier to reach. Names are a setting's, or `policy.KEY`."""

import math
from collections.abc import Collection
from typing import Any

from pilot.core.phrases import exact_share
from pilot.core.records.statuses import folded_status
from pilot.core.settings import DEFAULT_FAILURE_INCREASE, ComparisonSettings

SHARES = ("max_mismatch_rate", "min_coverage", "min_success_share", "max_failure_increase", "max_shift")

_CEILINGS = ("max_mismatch_rate", "max_run_hours", "max_silence_hours", "max_slowdown", "max_shift", "grace_seconds")
_FLOORS = (
    "min_clean_runs",
    "min_coverage",
    "min_failed_runs",
    "min_soak_hours",
    "min_success_share",
    "require_outputs",
    "sample_rate",
)
# A shorter window forgets mismatches and a longer one admits stale runs. Statuses decide what counts as a match.
_STATUS_LISTS = ("in_flight_statuses", "success_statuses", "failure_statuses")
_LOOSER_CHOICES = {"evidence_versions": "all", "comparison": "rates"}
_SUCCESSES = ComparisonSettings().success_statuses


def loosens(name: str, before: Any, after: Any, successes: Collection[str] = _SUCCESSES) -> bool:
    key = name.removeprefix("policy.")
    if key == "window_days":
        return bool(before != after)
    if key in _STATUS_LISTS:
        return set(map(folded_status, before)) != set(map(folded_status, after))
    if key == "status_map":
        return _translations(before, successes) != _translations(after, successes)
    if key == "step_map":
        return not after.items() <= before.items()
    if key in _LOOSER_CHOICES:
        return bool(before != after == _LOOSER_CHOICES[key])
    if key == "varying":
        return not set(after) <= set(before)
    if key == "max_failure_increase":
        return bool((after or DEFAULT_FAILURE_INCREASE) > (before or DEFAULT_FAILURE_INCREASE))
    # Unset, max_slowdown allows any slowdown, and min_clean_runs is a way through that no number of runs opens.
    old, new = (math.inf if value is None else value for value in (before, after))
    return bool(new > old) if key in _CEILINGS else key in _FLOORS and bool(new < old)


def _translations(status_map: dict[str, str], successes: Collection[str]) -> set[tuple[str, str]]:
    """Less those from one word for success to another, which hide nothing."""
    words = set(map(folded_status, successes))
    pairs = {(folded_status(old), folded_status(new)) for old, new in status_map.items()}
    return {pair for pair in pairs if not words.issuperset(pair)}


def shown(name: str, value: Any) -> str:
    if value is None:
        return "unset"
    if name.removeprefix("policy.") in (*SHARES, "sample_rate"):
        return exact_share(value)
    if isinstance(value, dict):
        return ", ".join(f"{old} = {new}" for old, new in value.items()) or "none"
    if isinstance(value, list | tuple):
        return " ".join(value) or "none"
    if isinstance(value, bool):
        return "on" if value else "off"
    return value if isinstance(value, str) else f"{value:.12g}"
