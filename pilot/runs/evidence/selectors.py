"""Reads the facts that readiness is judged on, from counts and from the ends of indexes. Nothing scans history."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

from django.db.models import Exists, OuterRef

from pilot.core.facts import Facts, Percentiles
from pilot.core.rates import Rates
from pilot.core.records.vocabulary import Side
from pilot.core.statistics.chance import Failures
from pilot.core.statistics.histogram import percentile
from pilot.jobs.kinds import WORKFLOW_CHANGED
from pilot.jobs.selectors import is_owed
from pilot.runs.counts.periods import Period, Totals, together
from pilot.runs.evidence.divergences import unsettled_divergences
from pilot.runs.evidence.gaps import late_runs, skipped_dates, unconfirmed_marks
from pilot.runs.evidence.health import health_facts
from pilot.runs.evidence.labels import Reported, recent_labels, reported_among, workflows_by_side
from pilot.runs.evidence.rates import read_rates, read_whole_rate
from pilot.runs.evidence.reruns import reruns_in
from pilot.runs.evidence.segments import read_segments
from pilot.runs.evidence.steps import unproven_steps
from pilot.runs.evidence.window import Window, window_of
from pilot.runs.models import Automation, ImportedAutomation, MarkKind, RunMark
from pilot.runs.models.measures import CLEAN, COMPARED, UNDATED_VERSION, WAIVED, Measure
from pilot.storage.transactions import read_snapshot
from pilot.versions.models import Version, VersionState
from pilot.versions.selectors import all_versions

_MOST_STATUSES = 50


@dataclass(frozen=True)
class RunEvidence:
    automation: Automation  # as it was at that moment
    facts: Facts
    window: Window
    versions: list[Version]  # of either side's workflows: the active ones, and those that await approval
    left_out_mismatches: int  # within window_days, but of another version or from before the evidence began

    @property
    def verdicts(self) -> Counter[str]:
        facts = self.facts
        compared = {"match": facts.matches, "excused": facts.excused, "mismatch": facts.mismatches}
        return +Counter(
            **compared,
            missing_shadow=facts.missing_shadow,
            missing_current=facts.missing_current,
            pending=facts.pending,
        )


def read_evidence(automation_id: int, now_ns: int) -> RunEvidence:
    """All of one moment: half of a batch, or counts from before a change of settings, could read as ready."""
    with read_snapshot():
        withdrawals = ImportedAutomation.objects.filter(automation=OuterRef("pk"), is_being_withdrawn=True)
        automations = Automation.objects.select_related("project").annotate(is_withdrawing=Exists(withdrawals))
        automation = automations.get(pk=automation_id)
        window = window_of(automation, now_ns)
        by_version = Period(automation_id, window.start_ns).by_version()
        dated = {pk: counted for pk, counted in by_version.items() if pk > 0 and counted.of(COMPARED)}
        reported = reported_among(automation, dated)
        own = [found for found in reported if window.version_ids is None or found.pk in window.version_ids]
        counted, in_all_versions = together([dated[found.pk] for found in own]), together(dated.values())
        workflows = workflows_by_side(automation)
        of_the_shadow = [found.workflow for found in own] or workflows[Side.SHADOW] or [automation.ref]
        versions = _versions(automation, {*of_the_shadow, *workflows[Side.SHADOW], *workflows[Side.CURRENT]})
        owes_rejudging = bool(versions) and is_owed(WORKFLOW_CHANGED, {str(found.workflow_id) for found in versions})
        is_cut_over = window.cause == "cutover"
        facts = Facts(
            now_ns=now_ns,
            **_of_compared_runs(window, counted),
            **_of_other_runs(automation, window, by_version, now_ns),
            **_of_the_order(automation, window, counted),
            **_of_divergences(window),
            **_of_versions(window, versions, of_the_shadow, own),
            **(health_facts(automation, window.start_ns, now_ns) if is_cut_over else {}),
            rates=Rates() if is_cut_over else _rates(automation, window, counted),
            segments=() if is_cut_over else tuple(read_segments(window)),
            label=window.label,
            are_results_too_old=bool(window.newest_result and window.newest_result.time_ns < window.start_ns),
            labels_in_window=len({found.label for found in reported}),
            in_all_versions=Failures(in_all_versions.of(Measure.MISMATCH), in_all_versions.of(COMPARED)),
            settings=automation.settings,
            is_rejudging=automation.is_rejudging or automation.is_withdrawing or owes_rejudging,
            is_cut_over=is_cut_over,
            is_sandbox=automation.is_sandbox,
            derives_shadow=automation.settings.shadow_source == "durable",
        )
        return RunEvidence(automation, facts, window, versions, _left_out_mismatches(window, facts))


def _rates(automation: Automation, window: Window, counted: Totals) -> Rates:
    if automation.settings.comparison == "rates":
        return read_rates(automation, window)
    return read_whole_rate(automation, window) if counted.of(Measure.MISMATCH) else Rates()


def _of_compared_runs(window: Window, counted: Totals) -> dict[str, Any]:
    compared, current_failed = counted.of(COMPARED), counted.of(Measure.CURRENT_FAILED)
    current, shadow = window.compared.durations() if compared else (Counter(), Counter())
    return {
        "matches": counted.of(Measure.MATCH),
        "excused": counted.of(Measure.EXCUSED),
        "mismatches": counted.of(Measure.MISMATCH),
        "status_only": counted.of(Measure.STATUS_ONLY),
        "current_failed": current_failed,
        "current_hung": compared - current_failed - counted.of(Measure.CURRENT_SUCCEEDED),
        "failed_on_current_alone": current_failed - counted.of(Measure.BOTH_FAILED),
        "shadow_failed": counted.of(Measure.SHADOW_FAILED),
        "excused_current_failed": counted.of(Measure.EXCUSED_CURRENT_FAILED),
        "excused_shadow_failed": counted.of(Measure.EXCUSED_SHADOW_FAILED),
        "derived": counted.of(Measure.DERIVED),
        "copies": counted.of(Measure.COPY),
        "without_outputs": compared - counted.of(Measure.HAS_OUTPUT),
        "are_outputs_constant": counted.are_outputs_constant,
        "steps_on_current_alone": counted.of(Measure.STEPS_ON_CURRENT_ALONE),
        "unlisted": counted.of(Measure.UNLISTED_STATUS),
        "unlisted_statuses": _unlisted_statuses(window) if counted.of(Measure.UNLISTED_STATUS) else (),
        "timed": shadow.total(),
        "current_durations": _percentiles(current),
        "shadow_durations": _percentiles(shadow),
    }


def _of_other_runs(
    automation: Automation, window: Window, by_version: dict[int, Totals], now_ns: int
) -> dict[str, Any]:
    undated = by_version.get(UNDATED_VERSION, Totals()).of(COMPARED)
    if window.first_ns > window.start_ns:
        by_version = Period(automation.pk, window.first_ns).by_version()
    counted, skipped = together(by_version.values()), skipped_dates(window)
    overdue, hung = late_runs(automation, window, now_ns) if counted.of(Measure.PENDING) else (0, 0)
    with_pending = [pk for pk, totals in by_version.items() if pk > 0 and totals.of(Measure.PENDING)]
    return {
        "missing_shadow": counted.of(Measure.MISSING_SHADOW) - counted.of(Measure.WAIVED_SHADOW) + skipped.missing,
        "missing_current": counted.of(Measure.MISSING_CURRENT) - counted.of(Measure.WAIVED_CURRENT),
        "waived": counted.of(WAIVED) + skipped.waived,
        "refused": counted.of(Measure.REFUSED) + skipped.refused,
        "unconfirmed": unconfirmed_marks(automation.pk, window.first_ns).values("run").distinct().count(),
        "skipped": skipped.missing,
        "passed_over": skipped.mismatched,
        "recent_labels": recent_labels(automation, window, now_ns, with_pending),
        "pending": counted.of(Measure.PENDING),
        "doubtful": counted.of(Measure.DOUBTFUL),
        "overdue": overdue,
        "hung": hung,
        "undated": undated,
    }


def _of_the_order(automation: Automation, window: Window, counted: Totals) -> dict[str, Any]:
    """The ends of the evidence, its reruns, and the clean runs since the last that was not."""
    period, reruns = window.compared, reruns_in(window)
    facts: dict[str, Any] = {"reruns": reruns.runs, "replaced_by_other_labels": reruns.under_other_labels}
    if not counted.of(COMPARED):
        return facts
    for name, newest_first in (("oldest_ns", False), ("newest_ns", True)):
        facts[name] = period.runs_with(COMPARED, newest_first=newest_first)[0].time_ns

    def clean_after(*times: int | None) -> int:
        """A run at the very instant of a mismatch is not later than it."""
        if not (known := [time_ns for time_ns in times if time_ns is not None]):
            return counted.of(CLEAN)
        return together(replace(period, start_ns=max(known) + 1).by_version().values()).of(CLEAN)

    if automation.settings.policy.min_clean_runs:
        last_ns = next((run.time_ns for run in period.runs_with(Measure.MISMATCH)), None)
        facts |= {"clean_streak": clean_after(last_ns), "streak_since_reruns": clean_after(last_ns, reruns.newest_ns)}
    return facts


def _of_divergences(window: Window) -> dict[str, Any]:
    found = unsettled_divergences(window)
    return {"open_divergences": len(found.open), "untried_fixes": len(found.untried)}


def _of_versions(
    window: Window, versions: list[Version], of_the_shadow: list[str], reported: list[Reported]
) -> dict[str, Any]:
    active = [found for found in versions if not found.is_awaiting and found.workflow.ref in of_the_shadow]
    counted = window.compared.ok_steps_in_whole_hours() if active else []
    unproven = [unproven_steps(found, window.compared, reported, counted) for found in active]
    awaiting = [f"{found.workflow.ref} version {found.label}" for found in versions if found.is_awaiting]
    return {
        "step_count": sum(len(found.step_ids) for found in active) if active else None,
        "unproven_steps": tuple(step_id for step_ids in unproven for step_id in step_ids),
        "awaiting_versions": tuple(awaiting) if versions else None,
    }


def _unlisted_statuses(window: Window) -> tuple[str, ...]:
    marks = RunMark.objects.filter(
        kind=MarkKind.UNLISTED_STATUS, ref=window.automation_id, time_ns__gte=window.start_ns
    )
    if window.version_ids is not None:
        marks = marks.filter(run__shadow_version__in=window.version_ids)
    return tuple(marks.order_by("key").values_list("key", flat=True).distinct()[:_MOST_STATUSES])


def _left_out_mismatches(window: Window, facts: Facts) -> int:
    if window.cause == "cutover":
        return 0
    left_out = facts.in_all_versions.failed - facts.mismatches
    if window.start_ns > window.earliest_ns:
        before = Period(window.automation_id, window.earliest_ns, window.start_ns, dated=True)
        left_out += together(before.by_version().values()).of(Measure.MISMATCH)
    return left_out


def _percentiles(bins: Counter[int]) -> Percentiles | None:
    p50, p95 = percentile(bins, 0.5), percentile(bins, 0.95)
    return None if p50 is None or p95 is None else Percentiles(p50, p95)


def _versions(automation: Automation, workflows: set[str]) -> list[Version]:
    found = all_versions().filter(
        workflow__project_id=automation.project_id,
        workflow__ref__in=workflows,
        state__in=(VersionState.ACTIVE, VersionState.AWAITING_APPROVAL),
    )
    return list(found.defer("report").order_by("pk"))
