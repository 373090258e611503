"""What starts a workflow. A request is the workflow's whole input, so it is kept in the engine's history."""

from enum import StrEnum
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from pilot.core.errors import UnsafeMetadataError
from pilot.core.records import DurableAttemptOutcome, DurableRunSnapshot, SafeAutomationRunRef
from pilot.core.validation.base import Record
from pilot.core.validation.shapes import MAX_REF_LENGTH
from pilot.core.validation.values import OptionalRef, SafeRef

POSTED = "posted"
SANDBOX_PREFIX = "sandbox:"
CHAIN_PREFIX = "chain:"
STAGE_KEY = "stage:"  # in the fields of a current chain run


class Kind(StrEnum):
    RUN_SHADOW = "run_shadow"
    TEST_EXECUTION = "test_execution"
    CHAIN_SHADOW = "chain_shadow"


# A project may add failure categories, so these two take any. `ScreenedPorts` checks them against its list.
class Snapshot(DurableRunSnapshot):
    failure_category: OptionalRef = ""


class AttemptOutcome(DurableAttemptOutcome):
    failure_category: OptionalRef = ""


def _values_of(outcome: Any) -> Any:
    return vars(outcome) if isinstance(outcome, DurableAttemptOutcome) else outcome


def _leave_room(prefix: str, ref: str, field: str) -> None:
    if len(prefix + ref) > MAX_REF_LENGTH:
        raise UnsafeMetadataError("too_long", f"must be at most {MAX_REF_LENGTH - len(prefix)} characters", field)


def in_sandbox(run: SafeAutomationRunRef) -> SafeAutomationRunRef:
    """Where what a sandbox says of `run` is filed, apart from real evidence."""
    _leave_room(SANDBOX_PREFIX, run.automation_id, "automation_id")
    return SafeAutomationRunRef(**{**vars(run), "automation_id": SANDBOX_PREFIX + run.automation_id})


class RunShadowRequest(Record):
    """Observes one run. With `plan_id`, the run's task is looked up in that plan."""

    changes_a_system: ClassVar[bool] = False

    kind: Literal["run_shadow"] = "run_shadow"
    connection: SafeRef = POSTED
    run: SafeAutomationRunRef
    plan_id: OptionalRef = ""

    @property
    def project_id(self) -> str:
        return self.run.project_id


class TestExecutionRequest(Record):
    """Claims one run in a sandbox and completes it with `outcome`, whose claim and runner ids are filled in."""

    __test__ = False  # despite its name, nothing for pytest to collect
    changes_a_system: ClassVar[bool] = True

    kind: Literal["test_execution"] = "test_execution"
    connection: SafeRef
    run: SafeAutomationRunRef
    outcome: Annotated[AttemptOutcome, BeforeValidator(_values_of)] = AttemptOutcome(status="completed")

    @property
    def project_id(self) -> str:
        return self.run.project_id

    @model_validator(mode="after")
    def _can_be_filed(self) -> Self:
        in_sandbox(self.run)
        return self


class ChainShadowRequest(Record):
    """Drives a chain's stages in a sandbox, for the intake `input_ref`."""

    changes_a_system: ClassVar[bool] = True

    kind: Literal["chain_shadow"] = "chain_shadow"
    connection: SafeRef
    project_id: SafeRef
    chain_ref: SafeRef
    input_ref: SafeRef
    stage_timeout_seconds: Annotated[float, Field(gt=0, le=86_400)] = 3600

    @property
    def run(self) -> SafeAutomationRunRef:
        automation_id = CHAIN_PREFIX + self.chain_ref
        return SafeAutomationRunRef(project_id=self.project_id, automation_id=automation_id, run_id=self.input_ref)

    @model_validator(mode="after")
    def _can_be_filed(self) -> Self:
        _leave_room(CHAIN_PREFIX, self.chain_ref, "chain_ref")
        return self


Request = RunShadowRequest | TestExecutionRequest | ChainShadowRequest

REQUESTS: dict[str, type[Request]] = {
    Kind.RUN_SHADOW: RunShadowRequest,
    Kind.TEST_EXECUTION: TestExecutionRequest,
    Kind.CHAIN_SHADOW: ChainShadowRequest,
}
