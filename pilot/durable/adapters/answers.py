"""Each port's answer as one record: the body of the HTTP route, and what a checkpoint holds."""

from typing import Annotated, Self

from pydantic import StrictBool, model_validator

from pilot.core.errors import UnsafeMetadataError
from pilot.core.records import SafeChainStagePlan
from pilot.core.validation.base import Record
from pilot.core.validation.values import (
    MAX_REFS,
    OptionalRef,
    Refs,
    SafeRef,
    SafeSummary,
    TextFields,
    list_of_at_most,
    mapping_of_at_most,
)
from pilot.durable.requests import Snapshot

MAX_STAGES = 50


class Nothing(Record):
    pass


class Claim(Record):
    snapshot: Snapshot
    claim_token: SafeRef


class Stages(Record):
    stages: Annotated[tuple[SafeChainStagePlan, ...], list_of_at_most(MAX_STAGES)] = ()

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        # Compile-or-get would hand the second of two namesakes the finished plan of the first.
        if len({stage.stage_ref for stage in self.stages}) < len(self.stages):
            raise UnsafeMetadataError("duplicate_stage", "must not name a stage twice", "stages")
        return self


class PlanStatus(Record):
    status: SafeRef
    task_statuses: Annotated[dict[SafeRef, SafeRef], mapping_of_at_most(MAX_REFS)] = {}


class CarriedTasks(Record):
    task_ids: Refs = ()


class GitOps(Record):
    ready: StrictBool
    pr_ref: OptionalRef = ""
    recovery_status: OptionalRef = ""
    blocked_reason: SafeSummary = ""
    metadata: TextFields = {}


class CurrentChainRun(Record):
    found: StrictBool
    fields: TextFields = {}
