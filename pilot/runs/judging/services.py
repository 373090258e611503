"""Judges runs again: when their deadline passes, and when what they are judged by changes."""

import time
from collections.abc import Iterable

from django.db.models import F, QuerySet

from pilot.core.comparison.rules import ComparisonRule
from pilot.jobs.kinds import REJUDGE, Rejudge
from pilot.jobs.services import enqueue
from pilot.runs.counts.selectors import run_count
from pilot.runs.judging.batch import BATCH, RunBatch
from pilot.runs.judging.events import examine_events
from pilot.runs.judging.grouping import room_for_divergences
from pilot.runs.judging.locks import lock_project
from pilot.runs.judging.passes import names_to_search, next_stretch
from pilot.runs.models import Automation, Divergence, Run
from pilot.runs.models.measures import SCHEME
from pilot.storage.transactions import pause_for_other_writers, write_transaction


def start_rejudging(
    automations: Iterable[Automation], *, derive: bool = False, rule: ComparisonRule | None = None
) -> None:
    """Call it in the transaction of the change, with the automations locked. A short history is done on commit.

    `rule` says that its coming or going is the whole change, which spares most runs.
    """
    automation_ids = []
    for automation in automations:
        restart = {"rejudge_position": None, "rejudge_done": 0, "rejudge_total": _run_total(automation)}
        names = names_to_search(automation, rule)
        derives = {"rejudge_derives": True} if derive else {}
        Automation.objects.filter(pk=automation.pk).update(
            generation=F("generation") + 1, rejudge_names=names, **restart, **derives
        )
        automation_ids.append(automation.pk)
    if automation_ids:
        key = str(automation_ids[0]) if len(automation_ids) == 1 else None
        enqueue(REJUDGE, Rejudge(automation_ids=automation_ids), key=key, inline=True)


def _run_total(automation: Automation) -> int:
    """During a recount, the counts know only of some."""
    return max(run_count(automation.pk), automation.rejudge_total if automation.is_rejudging else 0)


def finish_rejudging(automation_id: int) -> None:
    """For a command, which may have no worker to wait for."""
    while rejudge_a_batch(automation_id):
        pause_for_other_writers()


def rejudge_a_batch(automation_id: int) -> bool:
    """True if more remains. The position is saved with each batch, so a restart goes on from there."""
    before = Automation.objects.filter(pk=automation_id).first()
    if before is None or not before.is_rejudging:
        return False
    stretch = next_stretch(before, BATCH)  # with no lock: a run that changes meanwhile is judged by the new criteria
    with write_transaction():
        run_batch = RunBatch([automation_id])
        automation = Automation.objects.filter(pk=automation_id).first()
        if automation is None or _progress_of(automation) != _progress_of(before):
            return automation is not None and automation.is_rejudging
        run_batch.open(stretch.run_ids)
        uncounted = [entry for entry in run_batch.entries if entry.run.scheme != SCHEME and entry.run.last_event_ns]
        examine_events({entry: [] for entry in uncounted})
        run_batch.settle(derive=automation.rejudge_derives)

        automation.rejudge_done += stretch.passed
        if stretch.position:
            automation.rejudge_position = stretch.position
        elif _overflow_now_fits(automation):
            automation.rejudge_position, automation.rejudge_done = None, 0
        else:
            automation.judged_generation, automation.rejudge_derives = automation.generation, False
        automation.save(update_fields=["rejudge_done", "rejudge_position", "judged_generation", "rejudge_derives"])
        return automation.is_rejudging


def _progress_of(automation: Automation) -> tuple[object, ...]:
    return automation.generation, automation.judged_generation, automation.rejudge_position


def _overflow_now_fits(automation: Automation) -> bool:
    """A rule can free room after the newest runs were placed. Another pass then gives them their own causes."""
    overflow = automation.divergences.filter(signature=Divergence.OVERFLOW, count__gt=0)
    return overflow.exists() and room_for_divergences(automation.pk) > 0


def judge_again(runs: QuerySet[Run]) -> int:
    """Judges up to a batch of `runs` now, and returns how many."""
    found = list(runs.values_list("pk", "automation_id")[:BATCH])
    if found:
        with write_transaction():
            run_batch = RunBatch({automation_id for _, automation_id in found})
            run_batch.open([pk for pk, _ in found])
            run_batch.settle()
    return len(found)


def judge_overdue() -> bool:
    """True if more may be overdue."""
    return judge_again(Run.objects.filter(deadline_ns__lte=time.time_ns()).order_by("deadline_ns")) == BATCH


def rejudge_workflow(project_id: int, workflow: str) -> None:
    """A recorded version matters only to an automation whose sides reported the workflow under different labels."""
    with write_transaction():
        affected = []
        for automation in lock_project(project_id):
            reported = list(automation.reported_versions.filter(workflow=workflow).exclude(label=""))
            if len({version.side for version in reported}) > 1 and len({version.label for version in reported}) > 1:
                affected.append(automation)
        start_rejudging(affected)
