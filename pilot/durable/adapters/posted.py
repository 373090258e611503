"""Every port over what was posted to pilot. It is the default for run shadows, and can change no system."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NoReturn

from django.db.models import QuerySet
from pydantic_core import from_json

from pilot.core.actor import SYSTEM
from pilot.core.records import (
    DurableRunSnapshot,
    RunnerShadowEvent,
    SafeAutomationRunRef,
    SafeChainStagePlan,
    SafeStageSnapshot,
    SafeTaskSnapshot,
    SafeWorkflowStageRef,
    SafeWorkTaskRef,
)
from pilot.core.records.reports import ShadowComparison
from pilot.core.records.vocabulary import REF_LISTS, Origin, RunnerShadowBoundary, Side
from pilot.core.settings import ComparisonSettings, resolved
from pilot.core.times import from_ns
from pilot.durable.desk import Ask, at_once
from pilot.durable.faults import Fault, PortError
from pilot.durable.journal import RunnerRecord, run_key
from pilot.durable.requests import CHAIN_PREFIX, STAGE_KEY, Snapshot
from pilot.runs.ingest.services import ingest, store_comparisons
from pilot.runs.judging.batch import RunKey
from pilot.runs.models import Automation, StoredObservation
from pilot.storage import bulk

Document = dict[str, Any]

_BOUNDARIES = [RunnerShadowBoundary.REPORTED.value, RunnerShadowBoundary.CLOSEOUT_FINISHED.value]


class PostedAdapter:
    def __init__(self, ask: Ask = at_once) -> None:
        self._ask = ask

    def load_run_snapshot(self, ref: SafeAutomationRunRef) -> DurableRunSnapshot:
        current = _found(self._ask(_load_current_sides, run_key(ref)))
        return Snapshot.model_validate({key: current[key] for key in Snapshot.model_fields if key in current})

    def load_task_status(self, ref: SafeWorkTaskRef) -> SafeTaskSnapshot:
        """A task is a run, and its plan is that run's automation."""
        current = _found(self._ask(_load_current_sides, (ref.project_id, ref.plan_id, ref.task_ref or ref.task_id)))
        refs = {name: current[name] for name in REF_LISTS if name in current}
        return SafeTaskSnapshot(ref=ref, status=current["status"], refs=refs)

    def load_stage_status(self, ref: SafeWorkflowStageRef) -> SafeStageSnapshot:
        stages = _stages(_found(self._ask(_load_chain_runs, (ref.project_id, "", ref.chain_run_id))))
        if ref.stage_ref not in stages:
            raise PortError(Fault.NOT_FOUND)
        return SafeStageSnapshot(ref=ref, status=stages[ref.stage_ref])

    def resolve_chain_stages(self, project_id: str, chain_ref: str) -> Sequence[SafeChainStagePlan]:
        current = _found(self._ask(_load_chain_runs, (project_id, chain_ref, "")))
        workflow = current.get("workflow", chain_ref)
        return [SafeChainStagePlan(stage_ref=stage, workflow_ref=workflow) for stage in _stages(current)]

    def load_current_chain_run(self, project_id: str, chain_ref: str) -> tuple[Mapping[str, str], bool]:
        if (current := self._ask(_load_chain_runs, (project_id, chain_ref, ""))) is None:
            return {}, False
        stages = {STAGE_KEY + stage: status for stage, status in _stages(current).items()}
        return {"status": current["status"], "input_ref": current["run"]["run_id"], **stages}, True

    def write_shadow_comparison(self, run_ref: SafeAutomationRunRef, fields: Mapping[str, str]) -> None:
        self._ask(_store_comparisons, ShadowComparison(run=run_ref, fields=dict(fields)))

    def record_runner_shadow_event(self, event: RunnerShadowEvent) -> None:
        if not self._ask(_store_events, event.revalidated()):
            raise PortError(Fault.REFUSED)

    def _cannot_change(self, *_: object) -> NoReturn:
        raise PortError(Fault.NOT_A_SANDBOX)

    def _has_no_plans(self, *_: object) -> NoReturn:
        raise PortError(Fault.NOT_OFFERED)

    claim_run = complete_attempt = _cannot_change
    compile_stage = release_compiled_tasks = activate_work_plan = carry_forward_outputs = _cannot_change
    observe_stage_plan_status = observe_git_ops = _has_no_plans


def load_runner_records(keys: list[RunKey]) -> list[RunnerRecord]:
    """Only the boundaries that a run shadow reads."""
    events: dict[RunKey, list[RunnerShadowEvent]] = defaultdict(list)
    settings: dict[tuple[str, str], ComparisonSettings] = defaultdict(ComparisonSettings)
    for names, automation_id, layers, refs in _automations(keys):
        settings[names] = resolved(*map(from_json, layers))
        for ref, document, observed_ns in bulk.select(
            "SELECT r.ref, e.document_json, e.observed_ns FROM runs_run r JOIN runs_event e ON e.run_id = r.id"
            " WHERE r.ref IN ({}) AND r.automation_id + 0 = %s AND e.boundary IN ({})",
            *(refs, automation_id, _BOUNDARIES),
        ):
            events[*names, ref].append(RunnerShadowEvent.model_validate(_dated(document, observed_ns)))
    return [RunnerRecord(events[key], settings[key[:2]]) for key in keys]


def _load_current_sides(keys: list[RunKey]) -> list[Document | None]:
    sides = {}
    for names, automation_id, _, refs in _automations(keys):
        for ref, document, observed_ns in bulk.select(
            "SELECT r.ref, o.document_json, o.observed_ns FROM runs_run r"
            " JOIN runs_observation o ON o.run_id = r.id AND o.digest = r.current_digest"
            " WHERE r.ref IN ({}) AND r.automation_id + 0 = %s",  # `+ 0` keeps SQLite on the index of refs
            *(refs, automation_id),
        ):
            sides[*names, ref] = _dated(document, observed_ns)
    return [sides.get(key) for key in keys]


def _automations(keys: list[RunKey]) -> Iterator[tuple[tuple[str, str], int, list[str], list[str]]]:
    """Each that exists: its names, its id, its layers of settings as JSON, and the run refs that are asked of it."""
    refs = defaultdict(list)
    for project, automation, run in keys:
        refs[project, automation].append(run)
    for names, run_refs in refs.items():
        for automation_id, *layers in bulk.select(
            "SELECT a.id, CAST(p.defaults AS text), CAST(a.overrides AS text)"
            " FROM access_project p JOIN runs_automation a ON a.project_id = p.id WHERE p.ref = %s AND a.ref = %s",
            *names,
        ):
            yield names, automation_id, layers, run_refs


def _load_chain_runs(wanted: list[tuple[str, str, str]]) -> list[Document | None]:
    newest = (_posted_chain_runs(*names).order_by("-observed_ns", "-digest").first() for names in wanted)
    return [stored.document if stored else None for stored in newest]


def _posted_chain_runs(project: str, chain_ref: str, run_ref: str) -> QuerySet[StoredObservation]:
    chains = Automation.objects.filter(project__ref=project, ref__startswith=CHAIN_PREFIX)
    chains = chains.filter(ref=CHAIN_PREFIX + chain_ref) if chain_ref else chains
    posted = StoredObservation.objects.filter(run__automation__in=chains, side=Side.CURRENT, origin=Origin.POSTED)
    return posted.filter(run__ref=run_ref) if run_ref else posted


def _store_comparisons(comparisons: list[ShadowComparison]) -> list[None]:
    store_comparisons(comparisons)
    return [None] * len(comparisons)


def _store_events(events: list[RunnerShadowEvent]) -> list[bool]:
    refused = {error.index for error in ingest(SYSTEM, "events", [e.model_dump(mode="json") for e in events]).errors}
    return [index not in refused for index in range(len(events))]


def _stages(chain_run: Document) -> dict[str, str]:
    steps = chain_run.get("steps", ())
    return {step["step_id"]: "done" if step["status"] == "ok" else step["status"] for step in steps}


def _dated(document_json: str, observed_ns: int) -> Document:
    """A report that was sent with no time has the time of its receipt."""
    return {**from_json(document_json), "observed_at": from_ns(observed_ns)}


def _found(document: Document | None) -> Document:
    if document is None:
        raise PortError(Fault.NOT_FOUND)
    return document
