"""How the new system has fared since the cutover, and how it fared in the evidence that was approved."""

from itertools import takewhile
from typing import Any

from pilot.core.readiness.checks.health import NEWEST_RESULTS
from pilot.core.records.vocabulary import Side
from pilot.core.statistics.chance import NO_RUNS, Failures
from pilot.core.times import DAY
from pilot.runs.counts.periods import FoundRun, Period, together
from pilot.runs.evidence.gaps import hung_before_ns, unconfirmed_marks
from pilot.runs.models import Automation
from pilot.runs.models.measures import COMPARED, Measure


def health_facts(automation: Automation, cut_over_ns: int, now_ns: int) -> dict[str, Any]:
    since = Period(automation.pk, cut_over_ns)
    newest = since.runs_with(Measure.SHADOW_RESULT, NEWEST_RESULTS)
    with_missing = since.runs_with(Measure.SHADOW_RESULT | Measure.MISSING_SHADOW, NEWEST_RESULTS)
    unconfirmed = set(
        unconfirmed_marks(automation.pk, cut_over_ns).filter(key=Side.SHADOW).values_list("run", flat=True)
    )
    may_have_failed = sum(run.id in unconfirmed or not run.measures & Measure.SHADOW_SUCCESS for run in with_missing)
    return {
        "cut_over_ns": cut_over_ns,
        "newest_result_ns": newest[0].time_ns if newest else None,
        "newest_results": _lacking(Measure.SHADOW_SUCCESS, newest),
        "failed_in_a_row": len(list(takewhile(lambda run: not run.measures & Measure.SHADOW_SUCCESS, newest))),
        "newest_with_missing": Failures(may_have_failed, len(with_missing)),
        "never_ended": _never_ended(automation, cut_over_ns, now_ns),
        "approved_results": _approved_results(automation, cut_over_ns),
    }


def _lacking(measure: Measure, runs: list[FoundRun]) -> Failures:
    return Failures(sum(not run.measures & measure for run in runs), len(runs))


def _never_ended(automation: Automation, cut_over_ns: int, now_ns: int) -> Failures:
    """In the worse of the samples."""
    before_ns = hung_before_ns(automation, now_ns)

    def hung_in(runs: list[FoundRun]) -> Failures:
        old = [run for run in runs if (run.first_ns or run.time_ns) < before_ns]
        return Failures(_lacking(Measure.SHADOW_RESULT, old).failed, len(runs))

    samples = samples_of_begun_runs(automation, cut_over_ns, now_ns)
    return max(map(hung_in, samples), key=lambda sample: sample.failed, default=NO_RUNS)


def samples_of_begun_runs(automation: Automation, cut_over_ns: int, now_ns: int) -> list[list[FoundRun]]:
    """A run that beats stays among the newest, and a silent one is soon far behind them. So there are two."""
    before_ns, begun = hung_before_ns(automation, now_ns), Measure.SHADOW_RESULT | Measure.UNPAIRED | Measure.PENDING
    if before_ns <= cut_over_ns:
        return []
    periods = Period(automation.pk, cut_over_ns, before_ns), Period(automation.pk, cut_over_ns)
    return [[run for run in period.runs_with(begun, NEWEST_RESULTS) if run.shadow_version_id] for period in periods]


def _approved_results(automation: Automation, cut_over_ns: int) -> Failures:
    if automation.approved_results is not None:
        return Failures(*automation.approved_results)
    # Evidence of format 1 does not have the figure, so it is counted from the runs of the version that was cut over.
    start_ns = max(cut_over_ns - round(automation.settings.policy.window_days * DAY), automation.evidence_restarted_ns)
    last = Period(automation.pk, start_ns, cut_over_ns).runs_with(Measure.SHADOW_RESULT)
    versions = [run.shadow_version_id for run in last if run.shadow_version_id]
    counted = together(Period(automation.pk, start_ns, cut_over_ns, versions).by_version().values())
    return Failures(counted.of(Measure.SHADOW_FAILED), counted.of(COMPARED))
