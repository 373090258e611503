"""After the cutover: is the new system well? There may be no other side left to compare it with."""

from pilot.core import bounds
from pilot.core.facts import Check, CheckName, CheckState, Facts
from pilot.core.phrases import counted, exact_hours, hours, share
from pilot.core.readiness.advice import figures_with_runs
from pilot.core.settings import DEFAULT_FAILURE_INCREASE, Policy
from pilot.core.statistics.chance import Failures, chance_of_rise
from pilot.core.times import HOUR

PASS, FAIL, INSUFFICIENT = CheckState.PASS, CheckState.FAIL, CheckState.INSUFFICIENT
NEWEST_RESULTS = 200
NO_RESULTS = "no results yet"
_SIGNIFICANCE = 0.01
_SHORTEST_STREAK = 5


def health(facts: Facts, policy: Policy) -> Check:
    now, then = facts.newest_results, facts.approved_results
    margin = policy.max_failure_increase or DEFAULT_FAILURE_INCREASE
    name, needs = CheckName.HEALTH, f"at most {margin * 100:.12g} points more failures, and no silence"
    figure = f"{share(now.rate)} failed" if now.of else NO_RESULTS
    detail = "The new system has reported no result since the cutover."
    if now.of:
        detail = (
            f"The new system failed in {now.failed:,} of its newest {counted(now.of, 'result')},"
            f" against {then.failed:,} of {then.of:,} in the approved evidence."
        )
    advice = "Look at the failed runs, and mend the new system or roll back."
    if _is_worse(now, then, margin):
        return Check(name, FAIL, figure, needs, detail, advice, see=("failed_results",))
    if _is_a_bad_streak(streak := facts.failed_in_a_row, then, margin):
        detail += f" The last {streak:,} failed in a row."
        return Check(name, INSUFFICIENT, f"last {streak:,} failed", needs, detail, advice, see=("failed_results",))
    if _is_worse(with_missing := facts.newest_with_missing, then, margin):
        detail += (
            " Its result is missing or was refused in other runs. With those as failures,"
            f" it failed in {with_missing.failed:,} of its newest {counted(with_missing.of, 'run')}."
        )
        advice = "Report the new system's missing results. If one was refused, its run's page names the rule."
        see = ("missing", *figures_with_runs(unconfirmed=facts.unconfirmed))
        return Check(name, INSUFFICIENT, "results missing", needs, detail, advice, see=see)
    if _is_worse(hung := facts.never_ended, then, margin):
        limit = exact_hours(policy.max_run_hours)
        detail += f" In {hung.failed:,} of {counted(hung.of, 'run')}, it has been in flight for more than {limit}."
        advice = "Report how the overdue runs ended. If runs really take so long, raise max_run_hours."
        return Check(name, INSUFFICIENT, f"{hung.failed:,} overdue", needs, detail, advice, see=("overdue",))
    silence = (facts.now_ns - (facts.newest_result_ns or facts.cut_over_ns or facts.now_ns)) / HOUR
    if silence > policy.max_silence_hours:
        age = hours(silence, policy.max_silence_hours)
        advice = "Have the new system keep reporting as the shadow. If it runs less often, raise max_silence_hours."
        return Check(
            name, INSUFFICIENT, f"silent for {age}", needs, f"No result has come for {age}.", advice, see=("policy",)
        )
    return Check(name, PASS, figure, needs, detail)


def _is_a_bad_streak(streak: int, then: Failures, margin: float) -> bool:
    """A share moves slowly after many good results, and proves little against few approved ones."""
    return streak >= _SHORTEST_STREAK and (then.rate + margin) ** streak <= _SIGNIFICANCE


def _is_worse(now: Failures, then: Failures, margin: float) -> bool:
    if now.rate - then.rate <= margin:
        return False
    # Against no runs at all, no rise is significant. Its own bound must then do.
    return chance_of_rise(then, now) <= _SIGNIFICANCE if then.of else bounds.lower_bound(now.failed, now.of) > margin
