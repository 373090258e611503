"""When an automation will be ready, if all that it lacks is time and more runs like those so far."""

from collections.abc import Sequence

from pilot.core import bounds
from pilot.core.facts import Check, CheckName, CheckState, Facts
from pilot.core.settings import DEFAULT_FAILURE_INCREASE, Policy
from pilot.core.times import DAY, HOUR, SECOND

_FURTHEST = 3650 * DAY


def ready_at_ns(facts: Facts, policy: Policy, checks: Sequence[Check], clean_runs_needed: int | None) -> int | None:
    unmet = [check for check in checks if check.state is not CheckState.PASS]
    if facts.is_cut_over or facts.is_rejudging or facts.oldest_ns is None:
        return None
    # Clean runs a nanosecond. A burst of an hour ago says nothing of a pace, so it is spread over a day.
    pace = (facts.matches + facts.excused) / max(facts.now_ns - facts.oldest_ns, DAY)
    waits = [_wait_ns(check, facts, policy, pace, clean_runs_needed) if pace else None for check in unmet]
    longest = max((_FURTHEST if wait is None else wait for wait in waits), default=0)
    return facts.now_ns + round(longest) if longest < _FURTHEST else None


def _wait_ns(check: Check, facts: Facts, policy: Policy, pace: float, needed: int | None) -> float | None:
    """None if time alone will not do."""
    window_ns, soak_ns = policy.window_days * DAY, policy.min_soak_hours * HOUR
    match check.name:
        case CheckName.AGREEMENT:
            return _wait_for_agreement(facts, policy, pace, needed)
        case CheckName.SOAK if soak_ns < window_ns:
            return max((facts.oldest_ns or 0) + soak_ns - facts.now_ns, 1 / pace)
        case CheckName.OUTCOMES if facts.settings.comparison == "rates":
            failures, margin = facts.rates.whole.failures, policy.max_failure_increase or DEFAULT_FAILURE_INCREASE
            return failures.pairs_needed(margin) / pace if failures.difference < margin else None
        case CheckName.SETTLED if not (facts.hung or facts.overdue):
            return facts.settings.grace_seconds * SECOND
        case CheckName.DIVERGENCES if not facts.open_divergences:  # the next run may try the fix
            return 1 / pace
    return None


def _wait_for_agreement(facts: Facts, policy: Policy, pace: float, needed: int | None) -> float | None:
    """Old runs leave the window as new ones enter. That bounds the runs that it holds, but takes mismatches out too."""
    window_ns = policy.window_days * DAY
    in_a_window = pace * window_ns

    def fits(runs: int | None) -> bool:
        return bool(runs) and (runs or 0) <= in_a_window

    waits = []
    if needed is not None and fits(facts.compared + needed):
        waits.append(needed / pace)
    if fits(policy.min_clean_runs):
        waits.append(((policy.min_clean_runs or 0) - facts.clean_streak) / pace)
    if fits(bounds.runs_to_reach(0, policy.max_mismatch_rate)):
        waits.append(window_ns)
    return min(waits, default=None)
