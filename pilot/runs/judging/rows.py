"""Builds a run's row from its judgement. Ingest, withdrawal, re-judging and recounting all come through here."""

import json
from functools import cache, partial
from itertools import starmap
from typing import Any

from pydantic_core import to_json

from pilot.core.comparison.differences import VersionBridge
from pilot.core.comparison.judge import Report
from pilot.core.comparison.pairs import endings_of, first_pairs, numbers_of
from pilot.core.records.vocabulary import Verdict
from pilot.core.segments import tag_text
from pilot.runs.judging.criteria import Criteria
from pilot.runs.judging.grouping import DivergenceGrouper
from pilot.runs.judging.measuring import RERUN_KINDS, RowMark, measure
from pilot.runs.judging.segments import SegmentFinder
from pilot.runs.judging.verdicts import Judgement, Version, judge_run, version_of
from pilot.runs.models import MarkKind, ReportedVersion
from pilot.runs.models.state import OpenRun, RunState
from pilot.storage import bulk
from pilot.versions.selectors import bridge_between

_STALLED = "stalled"
_NO_SIDE = (None, None, "", None, None)


def bridge_for(project_id: int, current: Version, shadow: Version) -> VersionBridge | None:
    is_one_workflow_twice = current[0] == shadow[0] and current[1] and shadow[1] and current[1] != shadow[1]
    return bridge_between(project_id, current[0], current[1], shadow[1]) if is_one_workflow_twice else None


class RowBuilder:
    """Serves one transaction, and remembers what its runs have in common."""

    def __init__(self, now_ns: int, divergences: DivergenceGrouper) -> None:
        self._now_ns = now_ns
        self._divergences = divergences
        self._tagged = cache(partial(_tagged, SegmentFinder()))
        self._bridge_for = cache(bridge_for)
        self._version_id = cache(_version_id)

    def build(self, entry: OpenRun, criteria: Criteria) -> None:
        run = entry.run
        judged = judge_run(entry.reports, criteria, self._now_ns, self._bridge_for)
        entry.sides = judged.current.judged, judged.shadow.judged
        self._set_sides(run, criteria, *entry.sides)
        self._set_times(entry, judged)
        run.has_earlier_results = judged.current.has_earlier_results or judged.shadow.has_earlier_results or None

        verdict, differences, run.deadline_ns, run.status_only = judged.comparison
        if verdict is not Verdict.MISMATCH:
            run.divergence_id = run.joined_ns = None
        elif self._divergences.place(entry, differences):
            verdict = Verdict.EXCUSED
            differences = [found._replace(excused_by=found.excused_by or "divergence") for found in differences]
        run.verdict = str(verdict)
        run.differences_json = json.dumps(differences, separators=(",", ":")) if differences else ""
        if run.open_claim_ns is not None or run.anomaly_kinds or judged.reruns:
            self._set_anomalies(run, judged, criteria)
        input_refs = entry.reports.input_refs()
        run.input_ref = input_refs[0] if input_refs else None
        marks: list[RowMark] = [(MarkKind.INPUT, input_ref, None) for input_ref in input_refs[1:]]
        tags = tuple(entry.reports.tags().items())
        run.tags_json, run.segment_ids, tag_marks = self._tagged(run.automation_id, tags)
        measure(run, judged, criteria.judge, marks + tag_marks)
        pairs = self._counted_pairs(judged, criteria)
        run.rates_json = to_json(pairs).decode() if pairs else None

    def _counted_pairs(self, judged: Judgement, criteria: Criteria) -> list[tuple[Any, ...]]:
        """As rows of CountedPair."""
        judge, since_ns = criteria.judge, criteria.started_anew_ns
        pairs: list[tuple[Any, ...]] = []
        for current, shadow in first_pairs(judged.current, judged.shadow, since_ns, judge):
            versions = version_of(current, criteria.ref), version_of(shadow, criteria.ref)
            version_id = self._version_id(criteria.id, "shadow", versions[1])
            endings = endings_of(current, shadow, judge, self._bridge_for(criteria.project_id, *versions))
            has_numbers = judge.varying and judge.is_success(current) and judge.is_success(shadow)
            numbers = numbers_of(current, shadow, judge.varying) if has_numbers else {}
            pairs.append((since_ns, 0 if pairs else 1, version_id, endings, numbers))
        return pairs

    def _set_sides(self, run: RunState, criteria: Criteria, current: Report | None, shadow: Report | None) -> None:
        (run.current_ns, run.current_digest, run.current_status, run.current_duration_ms, run.current_version_id) = (
            self._columns_of(current, "current", criteria) if current else _NO_SIDE
        )
        (run.shadow_ns, run.shadow_digest, run.shadow_status, run.shadow_duration_ms, run.shadow_version_id) = (
            self._columns_of(shadow, "shadow", criteria) if shadow else _NO_SIDE
        )
        run.shadow_origin = shadow.origin if shadow else ""

    def _columns_of(self, report: Report, side: str, criteria: Criteria) -> tuple[int, int, str, float | None, int]:
        version_id = self._version_id(criteria.id, side, version_of(report, criteria.ref))
        document = report.document
        return report.observed_ns, report.digest, document["status"], document.get("duration_ms"), version_id

    def _set_times(self, entry: OpenRun, judged: Judgement) -> None:
        run = entry.run
        earliest_ns = run.first_event_ns
        for report in entry.reports.current + entry.reports.shadow:
            if earliest_ns is None or report.observed_ns < earliest_ns:
                earliest_ns = report.observed_ns
        # A job that is cleared days later has not been pending for days.
        run.first_ns = max(judged.current.restarted_ns, judged.shadow.restarted_ns) or earliest_ns
        run.time_ns = judged.time_ns or run.last_event_ns or run.time_ns or self._now_ns

    def _set_anomalies(self, run: RunState, judged: Judgement, criteria: Criteria) -> None:
        kinds = [kind for kind in run.anomaly_kinds.split() if kind != _STALLED and kind not in RERUN_KINDS]
        if run.open_claim_ns is not None:
            stalls_ns = run.open_claim_ns + criteria.max_run_ns
            if self._now_ns >= stalls_ns:
                kinds.append(_STALLED)
            else:
                run.deadline_ns = min(stalls_ns, run.deadline_ns or stalls_ns)
        kinds += dict.fromkeys(rerun.kind for rerun in judged.reruns if rerun.kind)
        run.anomaly_kinds = " ".join(kinds)


def _tagged(
    finder: SegmentFinder, automation_id: int, tags: tuple[tuple[str, str], ...]
) -> tuple[str | None, str | None, list[RowMark]]:
    """A run's `tags_json`, `segment_ids` and marks. A tag that is past the limits can still be filtered by."""
    segments = {key: found for key, value in tags if (found := finder.find(automation_id, key, value))}
    texts = dict.fromkeys(starmap(tag_text, [*tags, *((key, value) for key, (_, value) in segments.items())]))
    return (
        to_json(dict(tags)).decode() if tags else None,
        " ".join(str(pk) for pk, _ in segments.values()) or None,
        [(MarkKind.TAG.value, text, None) for text in texts],
    )


def _version_id(automation_id: int, side: str, version: Version) -> int:
    key = (automation_id, *version, side)
    query = (
        "SELECT id FROM runs_reportedversion WHERE automation_id = %s AND workflow = %s AND label = %s AND side = %s"
    )
    if not (found := bulk.select(query, *key)):
        bulk.insert(ReportedVersion, ("automation_id", "workflow", "label", "side", "run_count"), [(*key, 0)])
        found = bulk.select(query, *key)
    return int(found[0][0])
