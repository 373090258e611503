"""Every check, under the plain question that it helps to answer."""

from collections.abc import Callable

from pilot.core.facts import Check, CheckName, Facts
from pilot.core.readiness.agreement import agreement
from pilot.core.readiness.checks import agreeing, coverage, health, rates, recent, tested, whole
from pilot.core.settings import Policy

Checks = dict[CheckName, Callable[[Facts, Policy], Check | None]]

BEFORE_CUTOVER: dict[str, Checks] = {
    "Do they agree?": {
        CheckName.AGREEMENT: lambda facts, policy: agreement(facts, policy).check,
        CheckName.DIVERGENCES: agreeing.divergences,
        CheckName.RERUNS: agreeing.reruns,
        CheckName.OUTCOMES: rates.outcomes,
        CheckName.STEP_OUTCOMES: rates.step_outcomes,
        CheckName.MEASURES: rates.measures,
        CheckName.DURATION: agreeing.duration,
    },
    "Is this the whole picture?": {
        CheckName.COVERAGE: coverage.coverage,
        CheckName.SEGMENTS: coverage.segments,
        CheckName.SETTLED: whole.settled,
        CheckName.SOURCE: whole.source,
        CheckName.REWRITES: whole.rewrites,
    },
    "Was enough put to the test?": {
        CheckName.STATUSES: tested.statuses,
        CheckName.OUTPUTS: tested.outputs,
        CheckName.STEPS: tested.steps,
        CheckName.SUCCESS_PATHS: tested.success_paths,
        CheckName.FAILURE_PATHS: tested.failure_paths,
    },
    "Is it recent?": {CheckName.SOAK: recent.soak, CheckName.FRESHNESS: recent.freshness},
}
AFTER_CUTOVER: dict[str, Checks] = {
    "Is the new system well?": {CheckName.HEALTH: health.health, CheckName.DIVERGENCES: agreeing.divergences},
}


def question_of(name: str, *, is_cut_over: bool) -> str:
    questions = AFTER_CUTOVER if is_cut_over else BEFORE_CUTOVER
    return next(question for question, checks in questions.items() if name in checks)
