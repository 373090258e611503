"""Which steps of the shadow's active versions have not ended ok in any compared shadow."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from pydantic_core import from_json

from pilot.core.comparison.steps import step_outcomes
from pilot.core.records.vocabulary import Origin
from pilot.core.times import HOUR
from pilot.runs.counts.periods import Period
from pilot.runs.evidence.labels import Reported
from pilot.runs.models.measures import COMPARED, Measure
from pilot.storage import bulk
from pilot.versions.models import TOOK_EFFECT, Version
from pilot.versions.selectors import renames_between, versions_of

Result = tuple[int, str]  # a reported version, and a StepId that ended ok under it

_BATCH = 50


def unproven_steps(active: Version, period: Period, reported: list[Reported], counted: Iterable[Result]) -> list[str]:
    """In transition order. `counted` covers the period's whole hours, and `reported` has its versions."""
    lineage = _Lineage(active, reported)
    wanted = set(active.step_ids) - lineage.credited(counted)
    for start_ns, end_ns in period.edges if wanted else ():
        # Only runs can say which side of the start a result of that hour fell on. Its count says whether to look.
        that_hour = replace(period, start_ns=end_ns - HOUR, end_ns=end_ns)
        if possible := wanted & lineage.credited(that_hour.ok_steps_in_whole_hours()):
            for results in _edge_results(period.automation_id, start_ns, end_ns):
                wanted -= lineage.credited(results)
                if not wanted & possible:
                    break
    return [step_id for step_id in active.step_ids if step_id in wanted]


class _Lineage:
    """Gives a result the id that its step has in the active version, across declared renames."""

    def __init__(self, active: Version, reported: list[Reported]) -> None:
        workflow = active.workflow
        self._labels = {found.pk: found.label for found in reported if found.workflow == workflow.ref}
        older = set(self._labels.values()) - {active.label, ""}
        recorded = versions_of(workflow.project_id, workflow.ref).filter(state__in=TOOK_EFFECT).defer("report")
        self._renames = {
            version.label: renames_between(version, active)
            for version in (recorded if older else ())
            if version.label in older
        }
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


def _edge_results(automation_id: int, start_ns: int, end_ns: int) -> Iterator[list[Result]]:
    after = (start_ns, 0)
    while rows := bulk.select(
        "SELECT r.time_ns, r.id, r.shadow_version_id, o.document_json FROM runs_run r"
        " JOIN runs_observation o ON o.run_id = r.id AND o.digest = r.shadow_digest"
        " WHERE r.automation_id = %s AND r.time_ns >= %s AND r.time_ns < %s AND (r.time_ns > %s OR r.id > %s)"
        " AND r.measures & %s <> 0 AND r.measures & %s = 0 AND"
        " r.shadow_origin <> %s ORDER BY r.time_ns, r.id LIMIT %s",
        *(automation_id, after[0], end_ns, *after),
        *(COMPARED.value, Measure.UNDATED.value, Origin.DERIVED.value, _BATCH),
    ):
        after = rows[-1][:2]
        yield [
            (reported_id, step_id)
            for _, _, reported_id, document in rows
            for step_id, outcome in step_outcomes(from_json(document)).items()
            if outcome.status == "ok"
        ]
