"""The rules of pilot: pure Python, with no Django and no I/O. What this module exports is the public surface."""

from pilot.core.comparison.differences import Difference
from pilot.core.comparison.judge import Comparison, compare_observations
from pilot.core.comparison.rules import ComparisonRule
from pilot.core.errors import InvalidIntakeError, Problem, RefusedError, UnsafeMetadataError
from pilot.core.ports import (
    AttemptCompletionPort,
    AutomationRunObserver,
    ChainPipelinePort,
    ChainRunComparator,
    ChainStageObserver,
    RunnerShadowRecorder,
    ShadowComparisonWriter,
    WorkTaskClaimPort,
    WorkTaskObserver,
)
from pilot.core.records import (
    DurableActivityResult,
    DurableAttemptOutcome,
    DurableRunSnapshot,
    RunnerShadowEvent,
    SafeAutomationRunRef,
    SafeChainStagePlan,
    SafeStageCompileOutcome,
    SafeStageSnapshot,
    SafeTaskSnapshot,
    SafeWorkflowStageRef,
    SafeWorkTaskRef,
    validate_failure_category,
)
from pilot.core.records.intake import DurableIntakeRequest, DurableIntakeResult, normalize_intake
from pilot.core.records.recorder import InMemoryRunnerShadowRecorder
from pilot.core.records.reports import Observation, ShadowComparison, StepResult
from pilot.core.records.vocabulary import (
    ActivityStatus,
    DurableFailureCategory,
    IntakeKind,
    RunnerShadowBoundary,
    Side,
    Verdict,
)
from pilot.core.settings import ComparisonSettings
from pilot.core.stepids.definitions import DefinitionFormat, Rename, Step, Transition, WorkflowDef
from pilot.core.stepids.stability import StepIdCheck, StepIdReport, check_step_ids
from pilot.core.validation.leaks import find_leak, screen_for_leaks
from pilot.core.validation.shapes import validate_safe_ref, validate_safe_summary, validate_step_id

__all__ = [
    "ActivityStatus",
    "AttemptCompletionPort",
    "AutomationRunObserver",
    "ChainPipelinePort",
    "ChainRunComparator",
    "ChainStageObserver",
    "Comparison",
    "ComparisonRule",
    "ComparisonSettings",
    "DefinitionFormat",
    "Difference",
    "DurableActivityResult",
    "DurableAttemptOutcome",
    "DurableFailureCategory",
    "DurableIntakeRequest",
    "DurableIntakeResult",
    "DurableRunSnapshot",
    "InMemoryRunnerShadowRecorder",
    "IntakeKind",
    "InvalidIntakeError",
    "Observation",
    "Problem",
    "RefusedError",
    "Rename",
    "RunnerShadowBoundary",
    "RunnerShadowEvent",
    "RunnerShadowRecorder",
    "SafeAutomationRunRef",
    "SafeChainStagePlan",
    "SafeStageCompileOutcome",
    "SafeStageSnapshot",
    "SafeTaskSnapshot",
    "SafeWorkTaskRef",
    "SafeWorkflowStageRef",
    "ShadowComparison",
    "ShadowComparisonWriter",
    "Side",
    "Step",
    "StepIdCheck",
    "StepIdReport",
    "StepResult",
    "Transition",
    "UnsafeMetadataError",
    "Verdict",
    "WorkTaskClaimPort",
    "WorkTaskObserver",
    "WorkflowDef",
    "check_step_ids",
    "compare_observations",
    "find_leak",
    "normalize_intake",
    "screen_for_leaks",
    "validate_failure_category",
    "validate_safe_ref",
    "validate_safe_summary",
    "validate_step_id",
]
