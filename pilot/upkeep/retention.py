"""Removes what is past retention, in short transactions. Decisions, versions, intakes and the audit log stay."""

import time
from dataclasses import dataclass, field

from pilot.core.actor import SYSTEM
from pilot.core.times import DAY
from pilot.durable.services import forget_runs, prune_runless_executions
from pilot.runs.automations.selectors import visible_automations
from pilot.runs.retention.services import prune_report_counts, prune_runless_events, prune_runs
from pilot.sources.traces.limits import prune_spans


@dataclass(frozen=True)
class PrunedAutomation:
    project_id: str
    automation_id: str
    runs: int
    kept_as_evidence: int  # past retention, but inside the evidence window


@dataclass
class Pruned:
    runs: int = 0
    kept_as_evidence: int = 0
    events_without_run: int = 0
    executions_without_run: int = 0
    daily_report_counts: int = 0
    spans: int = 0
    automations: list[PrunedAutomation] = field(default_factory=list)


def prune(days: float, *, project_ref: str | None = None, dry_run: bool = False) -> Pruned:
    """With `dry_run`, it only counts. It may be interrupted, repeated, or run by several workers at once."""
    now = time.time_ns()
    cutoff = earliest_kept = max(now - round(days * DAY), 0)
    scope = {"project__ref": project_ref} if project_ref else {}
    pruned = Pruned()
    for automation in visible_automations(SYSTEM).filter(**scope).order_by("project__ref", "ref"):
        runs, kept, kept_from_ns = prune_runs(automation, cutoff, now, forget_runs, dry_run=dry_run)
        earliest_kept = min(earliest_kept, kept_from_ns)
        if runs or kept:
            pruned.automations.append(PrunedAutomation(automation.project.ref, automation.ref, runs, kept))
            pruned.runs += runs
            pruned.kept_as_evidence += kept
    pruned.events_without_run = prune_runless_events(cutoff, project_ref, dry_run=dry_run)
    pruned.executions_without_run = prune_runless_executions(cutoff, project_ref, dry_run=dry_run)
    # A decision's evidence lists the reports that were refused in its window.
    pruned.daily_report_counts = prune_report_counts(earliest_kept, project_ref, dry_run=dry_run)
    pruned.spans = prune_spans(earliest_kept, project_ref, dry_run=dry_run)
    return pruned
