"""The metadata-only records that runners, ports and durable workflows exchange."""

from collections.abc import Collection
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, model_validator

from pilot.core.errors import UnsafeMetadataError
from pilot.core.records.vocabulary import KNOWN_FAILURE_CATEGORIES, ActivityStatus, RunnerShadowBoundary, Side
from pilot.core.validation.base import Record
from pilot.core.validation.values import (
    MAX_FIELDS,
    AttemptCount,
    Count,
    OptionalRef,
    Refs,
    SafeRef,
    SafeSummary,
    Time,
    mapping_of_at_most,
)


def validate_failure_category(category: str, allowed: Collection[str] = (), field: str | None = None) -> str:
    """A category is a built-in one, or one of `allowed`: those that its project adds."""
    if category in KNOWN_FAILURE_CATEGORIES or category in allowed:
        return category
    raise UnsafeMetadataError(
        "unknown_failure_category",
        "must be a built-in category, or one that the project lists in failure_categories (PATCH projects/{id}/)",
        field,
    )


def _listed_category(category: str, info: ValidationInfo) -> str:
    return validate_failure_category(category, (info.context or {}).get("failure_categories", ()))


# Pass `context={"failure_categories": [...]}` to `model_validate` to allow a project's own categories.
FailureCategory = Annotated[OptionalRef, AfterValidator(_listed_category)]


class SafeAutomationRunRef(Record):
    """Names a run. `run_id` is a key that both sides share; a system's own id goes in `trace_id`."""

    project_id: SafeRef
    automation_id: SafeRef
    run_id: SafeRef
    task_id: OptionalRef = ""
    trace_id: OptionalRef = ""


class SafeWorkTaskRef(Record):
    project_id: SafeRef
    plan_id: SafeRef
    task_id: SafeRef
    task_ref: OptionalRef = ""


class SafeWorkflowStageRef(Record):
    project_id: SafeRef
    chain_run_id: SafeRef
    stage_ref: SafeRef
    workflow_ref: SafeRef
    stage_index: Count = 0


class SafeTaskSnapshot(Record):
    ref: SafeWorkTaskRef
    status: SafeRef
    refs: Annotated[dict[SafeRef, Refs], mapping_of_at_most(MAX_FIELDS)] = {}


class SafeStageSnapshot(Record):
    ref: SafeWorkflowStageRef
    status: SafeRef
    blocked_reason: SafeSummary = ""
    next_action: SafeSummary = ""


class SafeChainStagePlan(Record):
    stage_ref: SafeRef
    workflow_ref: SafeRef


class SafeStageCompileOutcome(Record):
    plan_id: SafeRef
    task_ids: Refs = ()
    reviewer_task_ids: Refs = ()
    automation_ids: Refs = ()
    permission_snapshot_ids: Refs = ()
    context_refs: Refs = ()


class DurableActivityResult(Record):
    """How one step of a workflow ended."""

    activity: SafeRef
    status: ActivityStatus
    failure_category: FailureCategory = ""
    safe_summary: SafeSummary = ""
    refs: Refs = ()
    completed_at: Time = None


class DurableAttemptOutcome(Record):
    """What an attempt reports when it completes."""

    status: SafeRef
    claim_id: OptionalRef = ""
    runner_id: OptionalRef = ""
    failure_category: FailureCategory = ""
    safe_summary: SafeSummary = ""
    evidence_refs: Refs = ()
    verifier_result_refs: Refs = ()
    review_result_refs: Refs = ()
    claim_refs: Refs = ()
    knowledge_candidate_refs: Refs = ()


class DurableRunSnapshot(Record):
    """The state of a run at one moment."""

    run: SafeAutomationRunRef
    status: SafeRef
    failure_category: FailureCategory = ""
    safe_summary: SafeSummary = ""
    attempt_count: AttemptCount = 0
    claim_id: OptionalRef = ""
    runner_id: OptionalRef = ""
    verifier_result_refs: Refs = ()
    review_result_refs: Refs = ()
    evidence_refs: Refs = ()
    claim_refs: Refs = ()
    knowledge_candidate_refs: Refs = ()
    observed_at: Time = None


def _none_if_empty(run: Any) -> Any:
    # Go cannot omit a struct, so a runner that has claimed nothing yet sends one with empty ids.
    is_empty = (
        isinstance(run, dict)
        and not run.get("run_id")
        and run.keys() <= SafeAutomationRunRef.model_fields.keys()
        and all(value in ("", None) for value in run.values())
    )
    return None if is_empty else run


def _current_if_empty(side: Any) -> Any:
    return Side.CURRENT if side in (None, "") else side


class RunnerShadowEvent(Record):
    """A runner passed one of its boundaries. Only `runner_claim_started` may come without a run."""

    boundary: RunnerShadowBoundary
    project_id: OptionalRef = ""
    run: Annotated[SafeAutomationRunRef | None, BeforeValidator(_none_if_empty)] = None
    status: OptionalRef = ""
    failure_category: OptionalRef = ""
    safe_summary: SafeSummary = ""
    attempt_count: AttemptCount = 0
    claim_id: OptionalRef = ""
    runner_id: OptionalRef = ""
    evidence_refs: Refs = ()
    observed_at: Time = None
    # The default is never written out: a system behind an adapter may refuse a key that it does not know.
    side: Annotated[Side, BeforeValidator(_current_if_empty)] = Field(
        default=Side.CURRENT, exclude_if=lambda side: side == Side.CURRENT
    )

    @model_validator(mode="after")
    def _belongs_to_one_project(self) -> Self:
        if self.run is None:
            if self.boundary is not RunnerShadowBoundary.CLAIM_STARTED:
                raise UnsafeMetadataError("required", "is required at every boundary but runner_claim_started", "run")
            if not self.project_id:
                raise UnsafeMetadataError("required", "is required when there is no run", "project_id")
        elif self.project_id and self.project_id != self.run.project_id:
            raise UnsafeMetadataError("project_conflict", "must be the same as run.project_id", "project_id")
        return self
