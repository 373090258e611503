"""How the new system has fared since the cutover, and how it fared in the evidence that was approved."""

from typing import Any

from pilot.core.readiness.checks.health import NEWEST_RESULTS
from pilot.core.statistics.chance import Failures
from pilot.core.times import DAY
from pilot.runs.counts.periods import Period, together
from pilot.runs.models import Automation
from pilot.runs.models.measures import COMPARED, Measure


def health_facts(automation: Automation, cut_over_ns: int) -> dict[str, Any]:
    newest = Period(automation.pk, cut_over_ns).runs_with(Measure.SHADOW_RESULT, NEWEST_RESULTS)
    return {
        "cut_over_ns": cut_over_ns,
        "newest_result_ns": newest[0].time_ns if newest else None,
        "newest_results": Failures(sum(not run.measures & Measure.SHADOW_SUCCESS for run in newest), len(newest)),
        "approved_results": _approved_results(automation, cut_over_ns),
    }


def _approved_results(automation: Automation, cut_over_ns: int) -> Failures:
    if automation.approved_results is not None:
        return Failures(*automation.approved_results)
    # Evidence of format 1 does not have the figure, so it is counted from the runs of the version that was cut over.
    start_ns = max(cut_over_ns - round(automation.settings.policy.window_days * DAY), automation.evidence_restarted_ns)
    last = Period(automation.pk, start_ns, cut_over_ns).runs_with(Measure.SHADOW_RESULT)
    versions = [run.shadow_version_id for run in last if run.shadow_version_id]
    counted = together(Period(automation.pk, start_ns, cut_over_ns, versions).by_version().values())
    return Failures(counted.of(Measure.SHADOW_FAILED), counted.of(COMPARED))
