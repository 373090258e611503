import time

from pilot.core.rates import FailureCounts, Rates, VaryingNumber
from pilot.core.readiness.checks.rates import finding
from pilot.core.statistics.shifts import shift_bounds
from pilot.cutover.rates.documents import MeasureRow, RateRow, RateTable
from pilot.runs.evidence.rates import read_rates
from pilot.runs.evidence.window import window_of_the_shadow
from pilot.runs.models import Automation
from pilot.storage.transactions import read_snapshot


def rate_table(automation: Automation) -> RateTable:
    policy = automation.settings.policy
    with read_snapshot():
        window = window_of_the_shadow(automation, time.time_ns())
        rates = read_rates(automation, window)
    margin = policy.max_failure_increase
    return RateTable(
        finding=finding(rates, margin, policy.max_shift),
        workflow_version=window.label,
        since=automation.started_anew_ns or None,
        max_failure_increase=margin,
        max_shift=policy.max_shift,
        results=[
            _row(rates.whole, failed=rates.whole.failures.lower > (margin or 0)),
            *(_row(step, failed=rates.fails_more(step), left_out=rates.is_left_out(step)) for step in rates.steps),
        ],
        measures=[_measure(rates, number, policy.max_shift) for number in rates.numbers],
    )


def _row(counts: FailureCounts, **worse: bool) -> RateRow:
    of_counts = ("step_id", "pairs", "current_failed", "shadow_failed", "only_current", "only_shadow", "left_out")
    return RateRow.model_validate(
        {name: getattr(counts, name) for name in of_counts}
        | {name: getattr(counts.failures, name) for name in ("difference", "lower", "upper")}
        | {"worse": [way for way, is_worse in worse.items() if is_worse]}
    )


def _measure(rates: Rates, number: VaryingNumber, limit: float) -> MeasureRow:
    current, shadow = number.means or (None, None)
    bounds = shift_bounds(number.values, len(rates.numbers))
    worse = {"moved": rates.has_moved(number, limit), "left_out": rates.is_dropped(number)}
    return MeasureRow.model_validate(
        {
            "key": number.key,
            "pairs": len(number.values),
            "current_mean": current,
            "shadow_mean": shadow,
            "shift": (shadow - current) / abs(current) if current and shadow is not None else None,
            "lower": bounds[0] / abs(current) if current and bounds else None,
            "upper": bounds[1] / abs(current) if current and bounds else None,
            "left_out": number.left_out,
            "worse": [way for way, is_worse in worse.items() if is_worse],
        }
    )
