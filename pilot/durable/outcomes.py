"""What a workflow tells of itself: its trace, its stages, why it stopped, and its comparison."""

from enum import StrEnum

from pilot.core.records import DurableActivityResult
from pilot.core.records.reports import ShadowComparison
from pilot.core.validation.base import Record
from pilot.core.validation.values import Count, OptionalRef, SafeRef, SafeSummary


class State(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    COMPLETED = "completed"
    BLOCKED = "blocked"
    FAILED = "failed"
    CANCELLED = "cancelled"


UNFINISHED = (State.QUEUED, State.RUNNING)


class StageState(StrEnum):
    WAITING = "waiting"
    RUNNING = "running"
    DONE = "done"
    BLOCKED = "blocked"
    FAILED = "failed"
    TIMED_OUT = "timed_out"
    INTERRUPTED = "interrupted"
    SKIPPED = "skipped"


class TraceStep(DurableActivityResult):
    """One step's result. `stage` is set within a chain; `duration_ms` where the step did I/O."""

    stage: OptionalRef = ""
    duration_ms: int | None = None


class Stage(Record):
    stage_ref: SafeRef
    workflow_ref: SafeRef
    state: StageState = StageState.WAITING
    plan_id: OptionalRef = ""
    tasks: Count = 0
    tasks_done: Count = 0


class Stop(Record):
    """Where a workflow was blocked or failed, and what a person should do about it."""

    stage: OptionalRef = ""
    step: SafeRef
    reason: SafeSummary
    next_action: SafeSummary


class Progress(Record):
    trace: tuple[TraceStep, ...] = ()
    stages: tuple[Stage, ...] = ()
    stop: Stop | None = None
    active_step: OptionalRef = ""


class Outcome(Progress):
    state: State
    comparison: ShadowComparison
    has_result: bool = True  # false if a workflow that drives a sandbox was cut short
