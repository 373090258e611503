"""Sets a run's verdict, and everything else that follows from its reports."""

import json
from collections.abc import Sequence
from functools import cache

from pilot.core.comparison.judge import Difference, Report, VersionBridge
from pilot.core.records.vocabulary import Origin, Side, Verdict
from pilot.runs.judging.criteria import Criteria
from pilot.runs.judging.grouping import DivergenceGrouper
from pilot.runs.models import ReportedVersion
from pilot.runs.models.state import OpenRun, RunState
from pilot.storage import bulk
from pilot.versions.selectors import bridge_between

_STALLED = "stalled"


def version_of(report: Report, automation_ref: str) -> tuple[str, str]:
    """The workflow that a report ran, and its label."""
    return report.document.get("workflow", automation_ref), report.document.get("workflow_version", "")


def bridge_for(project_id: int, current: tuple[str, str], shadow: tuple[str, str]) -> VersionBridge | None:
    is_one_workflow_twice = current[0] == shadow[0] and current[1] and shadow[1] and current[1] != shadow[1]
    return bridge_between(project_id, current[0], current[1], shadow[1]) if is_one_workflow_twice else None


class BatchJudge:
    """Judges the runs of one transaction, and remembers what they have in common."""

    def __init__(self, now_ns: int) -> None:
        self._now_ns = now_ns
        self._bridge_for = cache(bridge_for)
        self._version_id = cache(_version_id)
        self.divergences = DivergenceGrouper(now_ns)

    def judge(self, entry: OpenRun, criteria: Criteria) -> None:
        run, judge = entry.run, criteria.judge
        current, shadow = judge.latest(entry.current), judge.latest(entry.shadow)
        self._describe_sides(run, criteria, current, shadow)

        def find_bridge() -> VersionBridge | None:
            assert current and shadow
            ref = criteria.ref
            return self._bridge_for(criteria.project_id, version_of(current, ref), version_of(shadow, ref))

        differences: Sequence[Difference]
        if shadow and not current and criteria.was_cut_over(run.time_ns):
            verdict, differences, deadline_ns, status_only = Verdict.UNPAIRED, (), None, False
        else:
            verdict, differences, deadline_ns, status_only = judge.compare(current, shadow, self._now_ns, find_bridge)

        run.divergence_id = None
        if verdict is Verdict.MISMATCH:
            run.divergence_id, is_accepted = self.divergences.place(criteria.id, differences, run.time_ns)
            if is_accepted:
                verdict = Verdict.EXCUSED
                differences = [found._replace(excused_by=found.excused_by or "divergence") for found in differences]
        run.verdict, run.deadline_ns, run.status_only = verdict.value, deadline_ns, status_only
        run.differences_json = json.dumps(differences, separators=(",", ":")) if differences else ""
        if run.open_claim_ns is not None or run.anomaly_kinds:
            self._watch_claim(run, criteria)

    def _describe_sides(self, run: RunState, criteria: Criteria, current: Report | None, shadow: Report | None) -> None:
        run.input_ref = None
        if shadow:
            run.shadow_ns, run.shadow_digest, run.shadow_origin = shadow.observed_ns, shadow.digest, shadow.origin
            run.shadow_status, run.shadow_duration_ms = shadow.document["status"], shadow.document.get("duration_ms")
            run.shadow_version_id = self._version_id(criteria.id, Side.SHADOW, version_of(shadow, criteria.ref))
            run.input_ref = shadow.document.get("input_ref")
        if current:
            document, judge = current.document, criteria.judge
            run.current_ns, run.current_digest = current.observed_ns, current.digest
            run.current_status, run.current_duration_ms = document["status"], document.get("duration_ms")
            run.current_version_id = self._version_id(criteria.id, Side.CURRENT, version_of(current, criteria.ref))
            run.current_failed = judge.is_final(current) and not judge.is_success(current)
            run.input_ref = document.get("input_ref", run.input_ref)
        run.time_ns = max(run.current_ns or 0, run.shadow_ns or 0) or run.last_event_ns or run.time_ns or self._now_ns

    def _watch_claim(self, run: RunState, criteria: Criteria) -> None:
        kinds = [kind for kind in run.anomaly_kinds.split() if kind != _STALLED]
        if run.open_claim_ns is not None:
            stalls_ns = run.open_claim_ns + criteria.max_run_ns
            if self._now_ns >= stalls_ns:
                kinds.append(_STALLED)
            else:
                run.deadline_ns = min(stalls_ns, run.deadline_ns or stalls_ns)
        run.anomaly_kinds = " ".join(kinds)


def needs_derived_shadow(entry: OpenRun, criteria: Criteria) -> bool:
    if not criteria.derives_shadow or entry.run.shadow_origin in (Origin.POSTED, Origin.SANDBOX):
        return False
    current, _ = entry.judged(entry.run)
    return current is not None and criteria.judge.is_final(current)


def _version_id(automation_id: int, side: Side, version: tuple[str, str]) -> int:
    key = (automation_id, *version, side.value)
    query = (
        "SELECT id FROM runs_reportedversion WHERE automation_id = %s AND workflow = %s AND label = %s AND side = %s"
    )
    if not (found := bulk.select(query, *key)):
        bulk.insert(ReportedVersion, ("automation_id", "workflow", "label", "side"), [key])
        found = bulk.select(query, *key)
    return int(found[0][0])
