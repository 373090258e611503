from pilot.jobs.registry import Payload, every, handles
from pilot.runs.judging.services import judge_overdue, rejudge_a_batch, rejudge_workflow

every(1)(judge_overdue)


@handles("runs.rejudge")
def rejudge(payload: Payload) -> Payload | None:
    first, *others = payload["automation_ids"]
    remaining = [*others, first] if rejudge_a_batch(first) else others  # a long history holds up no other
    return {"automation_ids": remaining} if remaining else None


@handles("runs.workflow_changed")
def workflow_changed(payload: Payload) -> None:
    rejudge_workflow(payload["project_id"], payload["workflow"])
