"""What reporters post beside runner events: observations and shadow comparisons."""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from pilot.core.errors import RefusedError, UnsafeMetadataError
from pilot.core.records import DurableActivityResult, DurableRunSnapshot, SafeAutomationRunRef
from pilot.core.records.vocabulary import Side
from pilot.core.validation.base import Record
from pilot.core.validation.values import (
    MAX_STEPS,
    Duration,
    Fields,
    OptionalRef,
    OptionalStepId,
    Tags,
    TextFields,
    list_of_at_most,
)

MAX_RECORDS = 10_000
MAX_BODY_BYTES = 16 * 2**20


class StepResult(DurableActivityResult):
    """One finished step of an observed run. `step_id` defaults to `activity`; one of the two is required.

    Results of one StepId are siblings if their `item` differs, and retries if it is the same.
    """

    activity: OptionalRef = ""
    failure_category: OptionalRef = ""
    step_id: OptionalStepId = ""
    duration_ms: Duration = None
    item: OptionalRef = ""

    @model_validator(mode="before")
    @classmethod
    def _named(cls, values: Any) -> Any:
        if type(values) is not dict and isinstance(values, DurableActivityResult):  # the second test is slow
            values = vars(values)
        if not isinstance(values, dict) or values.get("step_id") not in (None, ""):
            return values
        if values.get("activity") in (None, ""):
            raise UnsafeMetadataError("required", "is required when there is no activity", "step_id")
        return {**values, "step_id": values["activity"]}


class Observation(DurableRunSnapshot):
    """One side's view of a run. The server checks failure categories, as only it knows each project's list."""

    failure_category: OptionalRef = ""
    side: Side
    workflow: OptionalRef = ""
    workflow_version: OptionalRef = ""
    input_ref: OptionalRef = ""
    duration_ms: Duration = None
    steps: Annotated[tuple[StepResult, ...], list_of_at_most(MAX_STEPS)] = ()
    # A factory, as pydantic makes a deep copy of any other mutable default for each record.
    fields: Fields = Field(default_factory=dict)
    tags: Tags = Field(default_factory=dict)  # of the run's input, and never judged


class ShadowComparison(Record):
    """Fields from a ShadowComparisonWriter. They are shown on the run and never judged."""

    run: SafeAutomationRunRef
    fields: TextFields = {}


class RecordError(Record):
    index: int
    field: str | None
    rule: str
    message: str

    @classmethod
    def of(cls, index: int, refusal: RefusedError) -> Self:
        return cls(index=index, field=refusal.field, rule=refusal.rule, message=refusal.message)


class IngestAnswer(Record):
    """Every record of a request is accepted, a duplicate, or the subject of exactly one error."""

    accepted: int
    duplicates: int
    errors: tuple[RecordError, ...]
