"""Gathers the facts that readiness is judged on, from tallies and from the ends of indexes. Nothing scans history."""

from collections import Counter
from dataclasses import dataclass

from pilot.core.facts import COUNTED_UP_TO, Facts, Percentiles
from pilot.core.records.vocabulary import COMPARED, Side, Verdict
from pilot.core.statistics.histogram import percentile
from pilot.core.times import HOUR
from pilot.jobs.kinds import WORKFLOW_CHANGED
from pilot.jobs.selectors import is_owed
from pilot.runs.counts.contributions import CURRENT_FAILED, DERIVED, STATUS_ONLY
from pilot.runs.evidence.counts import evidence_counts
from pilot.runs.evidence.steps import unproven_steps
from pilot.runs.evidence.window import Window, all_workflows, shadow_workflows, window_of
from pilot.runs.models import Automation, Divergence, Kind, Run
from pilot.storage import bulk
from pilot.versions.models import Version, VersionState
from pilot.versions.selectors import all_versions


@dataclass(frozen=True)
class RunEvidence:
    facts: Facts
    window: Window
    verdicts: Counter[str]
    divergence_runs: Counter[int]  # in the evidence, by divergence
    versions: list[Version]  # of either side's workflows: the active ones, and those that await approval
    left_out_mismatches: int  # within window_days, but before the evidence began


def read_evidence(automation: Automation, now_ns: int) -> RunEvidence:
    settings, window = automation.settings, window_of(automation, now_ns)
    counts = evidence_counts(automation.pk, window.start_ns)
    verdicts, flags = (Counter({key: n for (_, key), n in counts[kind].items()}) for kind in (Kind.VERDICT, Kind.FLAG))
    divergence_runs: Counter[int] = Counter()
    for (divergence_id, _), n in counts[Kind.DIVERGENCE].items():
        divergence_runs[divergence_id] += n
    bins = {side: {ref: n for (ref, key), n in counts[Kind.DURATION].items() if key == side} for side in Side}

    oldest, newest = _ends(automation.pk, window.start_ns)
    newest_ns = max(newest.values(), default=None)
    overdue, hung = _late(automation, window.start_ns, now_ns) if verdicts[Verdict.PENDING] else (0, 0)
    undismissed = automation.divergences.filter(count__gt=0).exclude(state=Divergence.State.ACCEPTED)
    divergences = list(undismissed.values_list("pk", "state", "decided_ns"))

    versions = _versions(automation, window)
    of_the_shadow = shadow_workflows(automation, window)
    active = [found for found in versions if not found.is_awaiting and found.workflow.ref in of_the_shadow]
    unproven = [unproven_steps(automation.pk, found, window, counts[Kind.STEP_OK]) for found in active]
    awaiting = [f"{found.workflow.ref} version {found.label}" for found in versions if found.is_awaiting]

    facts = Facts(
        now_ns=now_ns,
        matches=verdicts[Verdict.MATCH],
        excused=verdicts[Verdict.EXCUSED],
        mismatches=verdicts[Verdict.MISMATCH],
        missing_shadow=verdicts[Verdict.MISSING_SHADOW],
        missing_current=verdicts[Verdict.MISSING_CURRENT],
        pending=verdicts[Verdict.PENDING],
        overdue=overdue,
        hung=hung,
        status_only=flags[STATUS_ONLY],
        current_failed=flags[CURRENT_FAILED],
        derived=flags[DERIVED],
        clean_streak=_clean_streak(automation, verdicts, newest.get(Verdict.MISMATCH)),
        oldest_ns=min(oldest.values(), default=None),
        newest_ns=newest_ns,
        timed=sum(bins[Side.SHADOW].values()),
        current_durations=_percentiles(bins[Side.CURRENT]),
        shadow_durations=_percentiles(bins[Side.SHADOW]),
        open_divergences=sum(state == Divergence.State.OPEN and pk in divergence_runs for pk, state, _ in divergences),
        untried_fixes=sum(
            state == Divergence.State.FIXED and (newest_ns or 0) <= (fixed_ns or 0)
            for _, state, fixed_ns in divergences
        ),
        step_count=sum(len(found.step_ids) for found in active) if active else None,
        unproven_steps=tuple(step_id for step_ids in unproven for step_id in step_ids),
        awaiting_versions=tuple(awaiting) if versions else None,
        is_rejudging=automation.is_rejudging or _owes_rejudging(window, versions),
        is_cut_over=window.cause == "cutover",
        is_sandbox=automation.is_sandbox,
        derives_shadow=settings.shadow_source == "durable",
    )
    return RunEvidence(facts, window, verdicts, divergence_runs, versions, _left_out_mismatches(automation, window))


def _ends(automation_id: int, start_ns: int) -> tuple[dict[Verdict, int], dict[Verdict, int]]:
    """The oldest and the newest time of each compared verdict that occurs."""
    one_end = (
        "(SELECT time_ns FROM runs_run WHERE automation_id = %s AND verdict = %s AND time_ns >= %s"
        " ORDER BY time_ns DIRECTION LIMIT 1)"
    )
    asked = [(direction, verdict) for direction in ("ASC", "DESC") for verdict in COMPARED]
    [times] = bulk.select(
        "SELECT " + ", ".join(one_end.replace("DIRECTION", direction) for direction, _ in asked),
        *(value for _, verdict in asked for value in (automation_id, verdict.value, start_ns)),
    )
    ends: dict[str, dict[Verdict, int]] = {"ASC": {}, "DESC": {}}
    for (direction, verdict), time_ns in zip(asked, times, strict=True):
        if time_ns is not None:
            ends[direction][verdict] = time_ns
    return ends["ASC"], ends["DESC"]


def _late(automation: Automation, start_ns: int, now_ns: int) -> tuple[int, int]:
    """Pending runs past their grace, and those pending for too long. A heartbeat moves a run's time, not its first."""
    hung_before_ns = now_ns - round(automation.settings.policy.max_run_hours * HOUR)
    first_times = bulk.select(
        "SELECT COALESCE(first_ns, time_ns) FROM runs_run WHERE automation_id = %s AND verdict = %s AND time_ns >= %s"
        " AND (deadline_ns + 0 <= %s OR COALESCE(first_ns, time_ns) < %s) ORDER BY time_ns LIMIT %s",
        *(automation.pk, Verdict.PENDING.value, start_ns, now_ns, hung_before_ns, COUNTED_UP_TO),
    )
    hung = sum(first_ns < hung_before_ns for (first_ns,) in first_times)
    return len(first_times) - hung, hung


def _clean_streak(automation: Automation, verdicts: Counter[str], last_mismatch_ns: int | None) -> int:
    """A run at the very instant of a mismatch is not later than it."""
    if last_mismatch_ns is None:
        return verdicts[Verdict.MATCH] + verdicts[Verdict.EXCUSED]
    if (enough := automation.settings.policy.min_clean_runs) is None:
        return 0
    later = Run.objects.filter(automation=automation, time_ns__gt=last_mismatch_ns)
    return later.filter(verdict__in=(Verdict.MATCH, Verdict.EXCUSED)).values("time_ns")[:enough].count()


def _left_out_mismatches(automation: Automation, window: Window) -> int:
    if window.cause in ("window", "cutover"):
        return 0
    before = Run.objects.filter(automation=automation, time_ns__gte=window.earliest_ns, time_ns__lt=window.start_ns)
    return before.filter(verdict=Verdict.MISMATCH).values("time_ns")[:COUNTED_UP_TO].count()


def _percentiles(bins: dict[int, int]) -> Percentiles | None:
    p50, p95 = percentile(bins, 0.5), percentile(bins, 0.95)
    return None if p50 is None or p95 is None else Percentiles(p50, p95)


def _versions(automation: Automation, window: Window) -> list[Version]:
    found = all_versions().filter(
        workflow__project_id=automation.project_id,
        workflow__ref__in=all_workflows(automation, window),
        state__in=(VersionState.ACTIVE, VersionState.AWAITING_APPROVAL),
    )
    return list(found.defer("report").order_by("pk"))


def _owes_rejudging(window: Window, versions: list[Version]) -> bool:
    """A version is recorded, and the job that starts the re-judging for it has not run yet."""
    if not versions or len({found.label for found in window.reported if found.label}) < 2:
        return False
    return is_owed(WORKFLOW_CHANGED, {str(version.workflow_id) for version in versions})
