"""What a rule would do to the newest runs. It works from their stored differences, and writes nothing."""

import heapq
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import Any

from pilot.core.actor import Actor
from pilot.core.comparison.judge import Judge, Meaning, cause_of
from pilot.core.comparison.steps import step_outcomes
from pilot.core.records.vocabulary import Verdict
from pilot.core.roles import Capability
from pilot.runs.judging.reports import read_reports
from pilot.runs.models import Acceptance, Automation, Divergence, Run
from pilot.runs.models.runs import decode_differences
from pilot.runs.triage.schemas import ScopedRule
from pilot.runs.triage.selectors import scope_of
from pilot.storage.keyset import Listing

NEWEST = 10_000
_READ_FOR_KEYS = 500
_COLUMNS = (
    "time_ns",
    "pk",
    "automation_id",
    "verdict",
    "current_status",
    "shadow_status",
    "current_digest",
    "shadow_digest",
    "differences_json",
    "divergence_id",
)


@dataclass(frozen=True)
class Preview:
    of: int  # runs looked at
    mismatches: int  # among them, now
    would_excuse: int  # mismatches that become excused
    partly: int  # mismatches that lose a difference and keep another
    would_reopen: int  # accepted runs whose cause changes, so that the acceptance no longer covers them
    would_unfix: int  # runs of a fixed divergence whose cause changes, to one that is not marked fixed
    key_is_unknown: bool


def preview_rule(actor: Actor, rule: ScopedRule) -> Preview:
    actor.require(Capability.READ, rule.project_id)
    project, automation = scope_of(rule)
    automations = [automation] if automation else list(project.automations.all())
    judges = {one.pk: Judge(one.settings) for one in automations}

    @cache
    def effect(automation_id: int, differences_json: str) -> tuple[bool, int | None]:
        """Whether the rule excuses anything, and the signature of what then still differs."""
        standing = [d for d in decode_differences(differences_json) if d.excused_by in (None, "divergence")]
        left = [d for d in standing if not rule.excuses(d, judges[automation_id].translated)]
        return len(left) < len(standing), cause_of(left)[0] if left else None

    counts: Counter[str] = Counter()
    regrouped = []
    newest = list(_newest(automations))
    blamed = _blamed_on_the_current_side(newest, rule, judges) if rule.kind == "outcome" else set()
    for run in newest:
        is_mismatch = run.verdict == Verdict.MISMATCH
        counts["of"] += 1
        counts["mismatches"] += is_mismatch
        if not run.differences_json or hangs(judges[run.automation_id], run.current_status, run.shadow_status):
            continue
        applies, signature = (True, None) if run.pk in blamed else effect(run.automation_id, run.differences_json)
        if not applies:
            continue
        if signature is None:
            counts["would_excuse"] += is_mismatch
        else:
            regrouped.append((run, signature))
    accepted = _acceptances(automations, [run.pk for run, _ in regrouped])
    fixed = Divergence.objects.filter(automation__in=automations, state=Divergence.State.FIXED)
    fixes = {pk: tuple(cause) for pk, *cause in fixed.values_list("pk", "automation_id", "signature")}
    fixed_causes = set(fixes.values())
    for run, signature in regrouped:
        is_mismatch = run.verdict == Verdict.MISMATCH
        if (run.pk, signature, run.shadow_digest) in accepted:
            counts["would_excuse"] += is_mismatch
        else:
            counts["partly" if is_mismatch else "would_reopen"] += 1
            counts["would_unfix"] += run.divergence_id in fixes and (run.automation_id, signature) not in fixed_causes
    names = ("of", "mismatches", "would_excuse", "partly", "would_reopen", "would_unfix")
    return Preview(**{name: counts[name] for name in names}, key_is_unknown=not _has_key(newest, rule))


def _blamed_on_the_current_side(runs: list[Any], rule: ScopedRule, judges: dict[int, Judge]) -> set[int]:
    """A failure category that both sides share is in no difference, so the reports of those that may fit are read."""

    def fits(run: Any, current: dict[str, Any]) -> bool:
        return judges[run.automation_id].blames_the_current_side(rule, current, run.shadow_status)

    as_ruled = {"failure_category": rule.failure_category}
    likely = [
        run for run in runs if run.verdict == Verdict.MISMATCH and fits(run, as_ruled | {"status": run.current_status})
    ]
    if not rule.failure_category:
        return {run.pk for run in likely}
    reports = read_reports([run.pk for run in likely])
    return {
        run.pk
        for run in likely
        if any(one.digest == run.current_digest and fits(run, one.document) for one in reports[run.pk].current)
    }


def _has_key(runs: list[Any], rule: ScopedRule) -> bool:
    """Among the differences of them all, or in the reports of the newest few."""
    if not (rule.key and runs):
        return True
    for differences in {run.differences_json for run in runs}:
        if any(found[:2] == (rule.field, rule.key) for found in decode_differences(differences)):
            return True
    return any(
        rule.key in (report.document.get("fields", ()) if rule.field == "fields" else step_outcomes(report.document))
        for reports in read_reports([run.pk for run in runs[:_READ_FOR_KEYS]]).values()
        for report in (*reports.current, *reports.shadow)
    )


def _acceptances(automations: list[Automation], run_ids: list[int]) -> set[tuple[int, int | None, int]]:
    """Each a run, the signature of the cause that was accepted, and the shadow's digest."""
    if not (run_ids and (rows := Acceptance.objects.filter(run__in=run_ids))):
        return set()
    signatures = dict(Divergence.objects.filter(automation__in=automations).values_list("pk", "signature"))
    return {(row.run_id, signatures.get(row.divergence_id), row.shadow_digest) for row in rows}


def hangs(judge: Judge, *statuses: str) -> bool:
    """No rule excuses a run with a side that is still in flight."""
    return Meaning.IN_FLIGHT in map(judge.meaning, statuses)


def _newest(automations: list[Automation]) -> Iterator[Any]:
    """Each automation has an index in time order; a project has none, so theirs are merged."""

    def runs_of(automation: Automation) -> Iterator[Any]:
        rows = Run.objects.filter(automation=automation).values_list(*_COLUMNS, named=True)
        for batch in Listing([rows], by="time_ns").batches(max(NEWEST // len(automations), 100)):
            yield from batch

    return islice(heapq.merge(*map(runs_of, automations), reverse=True), NEWEST)
