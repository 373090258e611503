"""A chain's two sides as observations, so that it is judged and shown like any other run."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from pilot.core.errors import RefusedError
from pilot.core.records.reports import Observation, StepResult
from pilot.core.records.vocabulary import ActivityStatus, Side
from pilot.core.validation.values import checked_ref
from pilot.durable.outcomes import Stage, StageState
from pilot.durable.requests import STAGE_KEY, ChainShadowRequest
from pilot.durable.workflows.activities import NO_STATUS, ObservedGitOps, stage_state

GIT_OPS_KEY = "gitops_ready"

_STEP_STATUSES = {
    StageState.DONE: ActivityStatus.OK,
    StageState.BLOCKED: ActivityStatus.BLOCKED,
    StageState.FAILED: ActivityStatus.FAILED,
    StageState.TIMED_OUT: ActivityStatus.FAILED,
}


def chain_sides(
    request: ChainShadowRequest,
    status: str,
    stages: Sequence[Stage],
    observed: ObservedGitOps,
    current: Mapping[str, str] | None,
    observed_at: datetime,
    duration_ms: int,
) -> list[Observation]:
    """Stages are steps. GitOps readiness is judged if the current run gives it; its other fields are only shown."""
    shared: dict[str, Any] = {"run": request.run, "input_ref": request.input_ref, "observed_at": observed_at}
    # A chain that fails never gets to GitOps. That shows in its status, and is no second difference.
    git_ops, is_known = observed.git_ops, status in ("completed", "blocked") and not observed.is_in_doubt
    judges_git_ops = is_known and (current is None or GIT_OPS_KEY in current)
    shadow = Observation(
        **shared,
        side=Side.SHADOW,
        status=status,
        duration_ms=duration_ms,
        steps=_steps({stage.stage_ref: stage.state for stage in stages}),
        fields={GIT_OPS_KEY: git_ops.ready} if git_ops and judges_git_ops else {},
    )
    if current is None:
        return [shadow]
    theirs = {key.removeprefix(STAGE_KEY): value for key, value in current.items() if key.startswith(STAGE_KEY)}
    in_order = dict.fromkeys([*(stage.stage_ref for stage in stages if stage.stage_ref in theirs), *theirs])
    return [
        shadow,
        Observation(
            **shared,
            side=Side.CURRENT,
            status=_as_ref(current.get("status", "")) or NO_STATUS,
            steps=_steps({ref: stage_state(theirs[ref]) for ref in in_order if _as_ref(ref)}),
            fields={GIT_OPS_KEY: current[GIT_OPS_KEY]} if judges_git_ops else {},
        ),
    ]


def _steps(states: Mapping[str, StageState]) -> tuple[StepResult, ...]:
    return tuple(
        StepResult(step_id=ref, status=_STEP_STATUSES.get(state, ActivityStatus.SKIPPED))
        for ref, state in states.items()
    )


def _as_ref(text: str) -> str:
    try:
        return checked_ref(text)
    except RefusedError:
        return ""
