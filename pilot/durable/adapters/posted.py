"""Every port over what was posted to pilot. It is the default for run shadows, and can change no system."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn, Protocol, TypeVar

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
from pilot.core.records.keys import run_key
from pilot.core.records.reports import ShadowComparison
from pilot.core.records.vocabulary import REF_LISTS
from pilot.durable.adapters.faults import Fault, PortError
from pilot.durable.adapters.timeouts import SelfTimed
from pilot.durable.requests import CHAIN_PREFIX, STAGE_KEY, Snapshot
from pilot.runs.ingest.selectors import current_sides, newest_posted_current_side
from pilot.runs.ingest.services import ingest, store_comparisons

Document = dict[str, Any]
Item = TypeVar("Item")
Result = TypeVar("Result")


class Ask(Protocol):
    def __call__(self, work: Callable[[list[Item]], Sequence[Result]], item: Item) -> Result:
        """`work` takes a batch of items, and returns a result for each."""
        ...


def at_once(work: Callable[[list[Item]], Sequence[Result]], item: Item) -> Result:
    """With no batching, on the caller's own thread."""
    return work([item])[0]


class PostedAdapter(SelfTimed):
    def __init__(self, ask: Ask = at_once) -> None:
        self._ask = ask

    def load_run_snapshot(self, ref: SafeAutomationRunRef) -> DurableRunSnapshot:
        current = _found(self._ask(current_sides, run_key(ref)))
        return Snapshot.from_stored(current)

    def load_task_status(self, ref: SafeWorkTaskRef) -> SafeTaskSnapshot:
        """A task is a run, and its plan is that run's automation."""
        current = _found(self._ask(current_sides, (ref.project_id, ref.plan_id, ref.task_ref or ref.task_id)))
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

    def load_current_chain_run(
        self, project_id: str, chain_ref: str, input_ref: str = ""
    ) -> tuple[Mapping[str, str], bool]:
        if (current := self._ask(_load_chain_runs, (project_id, chain_ref, input_ref))) is None:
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


def _load_chain_runs(wanted: list[tuple[str, str, str]]) -> list[Document | None]:
    return [newest_posted_current_side(project, CHAIN_PREFIX, chain, run) for project, chain, run in wanted]


def _store_comparisons(comparisons: list[ShadowComparison]) -> list[None]:
    store_comparisons(comparisons)
    return [None] * len(comparisons)


def _store_events(events: list[RunnerShadowEvent]) -> list[bool]:
    refused = {error.index for error in ingest(SYSTEM, "events", [e.model_dump(mode="json") for e in events]).errors}
    return [index not in refused for index in range(len(events))]


def _stages(chain_run: Document) -> dict[str, str]:
    steps = chain_run.get("steps", ())
    return {step["step_id"]: "done" if step["status"] == "ok" else step["status"] for step in steps}


def _found(document: Document | None) -> Document:
    if document is None:
        raise PortError(Fault.NOT_FOUND)
    return document
