"""May this automation cut over? The verdict, from the facts of its runs and its policy."""

from dataclasses import dataclass, replace
from enum import StrEnum

from pilot.core.facts import Check, CheckName, CheckState, Facts
from pilot.core.readiness import checks
from pilot.core.readiness.agreement import agreement, sample
from pilot.core.settings import Policy

__all__ = ["Assessment", "ReadinessVerdict", "assess"]

_FROM_VERDICTS = (CheckName.AGREEMENT, CheckName.COVERAGE, CheckName.DIVERGENCES, CheckName.DURATION)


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

    @property
    def verdict(self) -> ReadinessVerdict:
        states = {check.state for check in self.checks}
        if CheckState.FAIL in states:
            return ReadinessVerdict.NOT_READY
        return ReadinessVerdict.READY if states == {CheckState.PASS} else ReadinessVerdict.INSUFFICIENT_EVIDENCE


def assess(facts: Facts, policy: Policy) -> Assessment:
    rate = agreement(facts, policy)
    if facts.is_cut_over:
        watch = checks.divergences(facts, policy)
        summary = f"Since the cutover: {sample(facts)}." if facts.compared else "No run compared since the cutover."
        only = _provisional(watch) if facts.is_rejudging else watch
        return Assessment(summary, (only,), rate.upper_bound, rate.lower_bound, 0)

    found = [rate.check, *filter(None, (check(facts, policy) for check in checks.BESIDES_AGREEMENT))]
    if facts.is_rejudging:
        # The counts mix old verdicts with new ones, so they prove a failure no more than a pass.
        found = [_provisional(c) if c.name in _FROM_VERDICTS and c.state is CheckState.FAIL else c for c in found]
    return Assessment(rate.sentence, tuple(found), rate.upper_bound, rate.lower_bound, rate.clean_runs_needed)


def _provisional(check: Check) -> Check:
    return replace(
        check, state=CheckState.INSUFFICIENT, detail=f"{check.detail} This may change as re-judging goes on."
    )
