"""Which steps of the shadow's active versions have not ended ok in any compared shadow."""

from collections.abc import Iterable, Iterator

from pydantic_core import from_json

from pilot.core.comparison.differences import step_outcomes
from pilot.core.records.vocabulary import COMPARED, Origin, Side
from pilot.core.times import HOUR
from pilot.runs.counts.selectors import first_whole_hour
from pilot.runs.evidence.window import Window
from pilot.runs.models import Kind, Span, Tally
from pilot.storage import bulk
from pilot.versions.models import TOOK_EFFECT, Version
from pilot.versions.selectors import renames_between, versions_of

Result = tuple[int, str]  # a reported version, and a StepId that ended ok under it

_BATCH = 50


def unproven_steps(automation_id: int, active: Version, window: Window, tallied: Iterable[Result]) -> list[str]:
    """In transition order. `tallied` covers the evidence from its first whole hour on."""
    lineage = _Lineage(active, window)
    wanted = set(active.step_ids) - lineage.credited(tallied)
    if wanted:
        # Only runs can say which side of the start a result of that hour fell on. Its tally says whether to look.
        hour = {"span": Span.HOUR, "bucket": window.start_ns // HOUR, "n__gt": 0}
        in_that_hour = Tally.objects.filter(automation_id=automation_id, kind=Kind.STEP_OK, **hour)
        if possible := wanted & lineage.credited(in_that_hour.values_list("ref", "key")):
            for results in _edge_results(automation_id, window.start_ns):
                wanted -= lineage.credited(results)
                if not wanted & possible:
                    break
    return [step_id for step_id in active.step_ids if step_id in wanted]


class _Lineage:
    """Gives a result the id that its step has in the active version, across declared renames."""

    def __init__(self, active: Version, window: Window) -> None:
        workflow = active.workflow
        self._labels = {
            found.pk: found.label
            for found in window.reported
            if (found.side, found.workflow) == (Side.SHADOW, workflow.ref) and (found.last_ns or 0) >= window.start_ns
        }
        older = set(self._labels.values()) - {active.label, ""}
        recorded = versions_of(workflow.project_id, workflow.ref).filter(label__in=older, state__in=TOOK_EFFECT)
        self._renames = {version.label: renames_between(version, active) for version in recorded} if older else {}
        self._taken = {label: set(renames.values()) for label, renames in self._renames.items()}

    def credited(self, results: Iterable[Result]) -> set[str]:
        step_ids = set()
        for reported_id, step_id in results:
            if (label := self._labels.get(reported_id)) is None:
                continue
            if step_id in self._renames.get(label, ()):
                step_ids.add(self._renames[label][step_id])
            elif step_id not in self._taken.get(label, ()):  # else the id now names another step
                step_ids.add(step_id)
        return step_ids


def _edge_results(automation_id: int, start_ns: int) -> Iterator[list[Result]]:
    after = (start_ns, 0)
    while rows := bulk.select(
        "SELECT r.time_ns, r.id, r.shadow_version_id, o.document_json FROM runs_run r"
        " JOIN runs_observation o ON o.run_id = r.id AND o.digest = r.shadow_digest"
        " WHERE r.automation_id = %s AND r.time_ns >= %s AND r.time_ns < %s AND (r.time_ns > %s OR r.id > %s)"
        " AND r.verdict || '' IN ({}) AND r.shadow_origin <> %s ORDER BY r.time_ns, r.id LIMIT %s",
        *(automation_id, after[0], first_whole_hour(start_ns), *after),
        *([verdict.value for verdict in COMPARED], Origin.DERIVED.value, _BATCH),
    ):
        after = rows[-1][:2]
        yield [
            (reported_id, step_id)
            for _, _, reported_id, document in rows
            for step_id, outcome in step_outcomes(from_json(document)).items()
            if outcome.status == "ok"
        ]
