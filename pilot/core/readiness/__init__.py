"""May this automation cut over? The verdict, from the facts of its runs and its policy."""

from dataclasses import dataclass, replace
from enum import StrEnum

from pilot.core.facts import Check, CheckName, CheckState, Facts
from pilot.core.readiness.advice import WAIT_FOR_REJUDGING
from pilot.core.readiness.agreement import agreement, sample
from pilot.core.readiness.checks.rates import finding
from pilot.core.readiness.questions import AFTER_CUTOVER, BEFORE_CUTOVER
from pilot.core.settings import Policy

__all__ = ["Assessment", "ReadinessVerdict", "assess"]

# What only time or more runs will mend comes last, and what spoils those runs meanwhile comes first.
_MOST_URGENT = (
    *(CheckName.HEALTH, CheckName.SOURCE, CheckName.STATUSES, CheckName.DIVERGENCES, CheckName.REWRITES),
    *(CheckName.STEP_OUTCOMES, CheckName.MEASURES, CheckName.SEGMENTS),
    *(CheckName.COVERAGE, CheckName.OUTPUTS, CheckName.RERUNS, CheckName.SUCCESS_PATHS, CheckName.FRESHNESS),
    *(CheckName.SETTLED, CheckName.OUTCOMES, CheckName.AGREEMENT),
)


class ReadinessVerdict(StrEnum):
    READY = "ready"
    NOT_READY = "not_ready"
    INSUFFICIENT_EVIDENCE = "insufficient_evidence"


@dataclass(frozen=True)
class Assessment:
    summary: str
    checks: tuple[Check, ...]
    upper_bound: float
    lower_bound: float
    clean_runs_needed: int | None
    next_check: Check | None = None  # the unmet one to see to first

    @property
    def verdict(self) -> ReadinessVerdict:
        states = {check.state for check in self.checks}
        if CheckState.FAIL in states:
            return ReadinessVerdict.NOT_READY
        return ReadinessVerdict.READY if states == {CheckState.PASS} else ReadinessVerdict.INSUFFICIENT_EVIDENCE


def assess(facts: Facts, policy: Policy) -> Assessment:
    rate = agreement(facts, policy)
    questions = AFTER_CUTOVER if facts.is_cut_over else BEFORE_CUTOVER
    found = [check for checks in questions.values() for run in checks.values() if (check := run(facts, policy))]
    if facts.is_rejudging:
        found = [_provisional(check, facts) for check in found]
    bounds, first = (rate.upper_bound, rate.lower_bound), _first_to_see_to(found, facts)
    if facts.is_cut_over:
        summary = f"Since the cutover: {sample(facts)}." if facts.compared else "No run compared since the cutover."
        return Assessment(summary, tuple(found), *bounds, 0, first)
    summary = rate.sentence
    if facts.settings.comparison == "rates" and facts.rates.whole.pairs:
        summary = finding(facts.rates, policy.max_failure_increase) + f" {rate.sentence}" * bool(facts.mismatches)
    return Assessment(summary, tuple(found), *bounds, rate.clean_runs_needed, first)


def _provisional(check: Check, facts: Facts) -> Check:
    """The counts mix old verdicts with new ones, so they prove a failure no more than a pass."""
    # Before a cutover, `settled` holds the gate meanwhile.
    if check.name is CheckName.REWRITES or not (facts.is_cut_over or check.state is CheckState.FAIL):
        return check
    detail = f"{check.detail} This may change as re-judging goes on."
    return replace(check, state=CheckState.INSUFFICIENT, detail=detail, advice=WAIT_FOR_REJUDGING, offers=())


def _first_to_see_to(checks: list[Check], facts: Facts) -> Check | None:
    def urgency(check: Check) -> tuple[bool, bool, bool, int]:
        return (
            not (facts.is_rejudging and check.name is CheckName.SETTLED),
            check.state is not CheckState.FAIL,
            check.figure == "no runs" and check.name is not CheckName.AGREEMENT,  # which alone can say why
            _MOST_URGENT.index(check.name) if check.name in _MOST_URGENT else len(_MOST_URGENT),
        )

    return min((check for check in checks if check.state is not CheckState.PASS), key=urgency, default=None)
