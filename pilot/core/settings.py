"""How an automation is judged, and what its evidence must show. A project's `defaults` sit under its own values."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, StrictBool

from pilot.core.errors import RefusedError
from pilot.core.records.statuses import folded_status, one_word_status
from pilot.core.validation.base import Record
from pilot.core.validation.leaks import screen_field
from pilot.core.validation.values import (
    MAX_FIELDS,
    MAX_STEPS,
    Count,
    Refs,
    SafeRef,
    StepId,
    list_of_at_most,
    mapping_of_at_most,
)

_YEAR_HOURS = 366 * 24
_IN_FLIGHT = (
    "queued scheduled pending claiming starting started running in_progress retry verifying"
    " waiting deferred paused retrying up_for_retry"
)
_FAILURES = (
    "failed failure error blocked timeout timed_out cancelled canceled aborted terminated crashed"
    " runner_unavailable policy_denied"
)
DEFAULT_FAILURE_INCREASE = 0.05
# Unset by default. Since null means "inherit", 0 is how an automation switches off its project's value.
OFF_AT_ZERO = ("min_clean_runs", "max_slowdown")


def _unambiguous(status_map: dict[str, str]) -> dict[str, str]:
    for old, new in status_map.items():
        screen_field(old, new)
    pairs = {(folded_status(old), folded_status(new)) for old, new in status_map.items()}
    if len(pairs) > len(dict(pairs)):
        raise RefusedError("ambiguous", "gives one status two translations; letter case, - and _ make no difference")
    return status_map


def _spelled_as_imported(status_map: Any) -> Any:
    if not isinstance(status_map, dict):
        return status_map
    pairs = [(one_word_status(old), one_word_status(new)) for old, new in status_map.items()]
    if any(dict(pairs)[old] != new for old, new in pairs):
        raise RefusedError("ambiguous", "gives one status two translations; a space is read as _")
    return dict(pairs)


def _one_to_one(step_map: dict[str, str]) -> dict[str, str]:
    if len(set(step_map.values())) < len(step_map):
        raise RefusedError("ambiguous", "pairs two steps of the shadow with one of the current side")
    return step_map


class ComparisonSettings(Record):
    status_map: Annotated[
        dict[SafeRef, SafeRef],
        BeforeValidator(_spelled_as_imported),
        mapping_of_at_most(100),
        AfterValidator(_unambiguous),
    ] = {}
    in_flight_statuses: Refs = tuple(_IN_FLIGHT.split())
    success_statuses: Refs = ("completed", "succeeded", "success", "done", "ok")
    grace_seconds: Annotated[Count, Field(le=_YEAR_HOURS * 3600)] = 900
    shadow_source: Literal["posted", "durable"] = "posted"
    failure_statuses: Refs = tuple(_FAILURES.split())
    evidence_versions: Literal["newest", "all"] = "newest"
    comparison: Literal["exact", "rates"] = "exact"
    varying: Annotated[tuple[SafeRef, ...], list_of_at_most(MAX_FIELDS)] = ()
    sample_rate: Annotated[float, Field(strict=True, gt=0, le=1)] = 1
    # From the shadow's StepId to the current side's.
    step_map: Annotated[dict[StepId, StepId], mapping_of_at_most(MAX_STEPS), AfterValidator(_one_to_one)] = {}


class Policy(Record):
    """The thresholds of the readiness checks."""

    window_days: Annotated[float, Field(strict=True, gt=0, le=3660)] = 14
    max_mismatch_rate: Annotated[float, Field(strict=True, gt=0, lt=1)] = 0.01
    min_clean_runs: Count | None = None
    min_coverage: Annotated[float, Field(strict=True, ge=0, le=1)] = 0.99
    max_run_hours: Annotated[float, Field(strict=True, gt=0, le=_YEAR_HOURS)] = 24
    min_failed_runs: Count = 1
    min_soak_hours: Annotated[float, Field(strict=True, ge=0, le=10 * _YEAR_HOURS)] = 24
    max_silence_hours: Annotated[float, Field(strict=True, gt=0, le=10 * _YEAR_HOURS)] = 48
    max_slowdown: Annotated[float, Field(strict=True, ge=0, le=1_000_000)] | None = None
    require_outputs: StrictBool = True
    min_success_share: Annotated[float, Field(strict=True, ge=0, le=1)] = 0.5
    max_failure_increase: Annotated[float, Field(strict=True, gt=0, lt=1)] | None = None
    max_shift: Annotated[float, Field(strict=True, ge=0, le=1000)] = 0.1


class AutomationSettings(ComparisonSettings):
    """Everything that an automation, or a project's `defaults`, can set."""

    policy: Policy = Policy()


def resolved(*layers: dict[str, Any]) -> AutomationSettings:
    """Each layer holds only what `patched` put there. Later ones win, and `policy` merges key by key."""
    values = {key: value for layer in layers for key, value in layer.items()}
    policy = {key: value for layer in layers for key, value in layer.get("policy", {}).items()}
    policy = {key: value for key, value in policy.items() if value or key not in OFF_AT_ZERO}
    return AutomationSettings.from_stored({**values, "policy": policy})


def require_a_margin(settings: AutomationSettings) -> None:
    """How much worse is too much is the team's to say. It may come from another layer than `comparison` does."""
    if settings.comparison == "rates" and settings.policy.max_failure_increase is None:
        message = "is required to compare by rates: the rise in failed runs that you can live with"
        raise RefusedError("required", message, "policy.max_failure_increase")


def patched(layer: dict[str, Any], patch: Any) -> dict[str, Any]:
    """`layer` with a checked `patch` merged in. Null removes a key, which is then inherited again."""
    checked = AutomationSettings.model_validate(_without_nulls(patch)).model_dump(mode="json", exclude_unset=True)
    policy = {} if patch.get("policy", {}) is None else layer.get("policy", {})
    policy = _without(policy, patch.get("policy") or {}) | checked.pop("policy", {})
    return _without(layer, {**patch, "policy": None}) | checked | ({"policy": policy} if policy else {})


def _without(values: dict[str, Any], keys: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if key not in keys}


def _without_nulls(patch: Any, model: type[Record] = AutomationSettings) -> Any:
    if not isinstance(patch, dict):
        return patch
    # A null under an unknown key stays, so that the key is refused.
    kept = {key: value for key, value in patch.items() if value is not None or key not in model.model_fields}
    return {**kept, "policy": _without_nulls(kept["policy"], Policy)} if "policy" in kept else kept


def flattened(settings: AutomationSettings) -> dict[str, Any]:
    values = settings.model_dump(mode="json")
    policy = values.pop("policy")
    return values | {f"policy.{name}": value for name, value in policy.items()}
