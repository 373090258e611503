"""Every kind of job, beside its payload. Queued jobs outlive a release, so a name or a key never changes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Generic, TypedDict, TypeVar

Payload = TypeVar("Payload", bound=Mapping[str, object])


@dataclass(frozen=True)
class JobKind(Generic[Payload]):
    name: str


class Rejudge(TypedDict):
    automation_ids: list[int]


REJUDGE: JobKind[Rejudge] = JobKind("runs.rejudge")


class WorkflowChanged(TypedDict):
    project_id: int
    workflow: str


WORKFLOW_CHANGED: JobKind[WorkflowChanged] = JobKind("runs.workflow_changed")


class DeriveShadows(TypedDict):
    run_ids: list[int]


DERIVE_SHADOWS: JobKind[DeriveShadows] = JobKind("durable.derive")


class ForgetHistory(TypedDict):
    workflow_ids: list[str]


FORGET_HISTORY: JobKind[ForgetHistory] = JobKind("durable.forget")


class WithdrawImport(TypedDict):
    import_id: int


WITHDRAW_IMPORT: JobKind[WithdrawImport] = JobKind("runs.withdraw_import")


class RunsRemoved(TypedDict):
    run_ids: list[int]


RUNS_REMOVED: JobKind[RunsRemoved] = JobKind("durable.runs_removed")
