from pilot.jobs.kinds import REJUDGE, WITHDRAW_IMPORT, WORKFLOW_CHANGED, Rejudge, WithdrawImport, WorkflowChanged
from pilot.jobs.registry import every, handles
from pilot.runs.imports.withdrawal import withdraw_a_batch
from pilot.runs.judging.services import judge_overdue, rejudge_a_batch, rejudge_workflow

every(1)(judge_overdue)


@handles(REJUDGE)
def rejudge(payload: Rejudge) -> Rejudge | None:
    first, *others = payload["automation_ids"]
    remaining = [*others, first] if rejudge_a_batch(first) else others  # a long history holds up no other
    return {"automation_ids": remaining} if remaining else None


@handles(WORKFLOW_CHANGED)
def workflow_changed(payload: WorkflowChanged) -> None:
    rejudge_workflow(payload["project_id"], payload["workflow"])


@handles(WITHDRAW_IMPORT)
def withdraw_import(payload: WithdrawImport) -> WithdrawImport | None:
    return payload if withdraw_a_batch(payload["import_id"]) else None
