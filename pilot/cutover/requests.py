"""What callers send to the cutover services."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from pilot.core.base import Record
from pilot.core.errors import RefusedError
from pilot.core.facts import CheckName
from pilot.core.values import Reason, SafeRef, list_of_at_most


class NewDecision(Record):
    project_id: SafeRef
    automation_id: SafeRef
    action: Literal["cut_over", "roll_back"]
    reason: Reason
    override: Annotated[
        tuple[CheckName, ...],
        list_of_at_most(50),
        Field(description="The checks that may be unmet. Say why in reason."),
    ] = ()

    @model_validator(mode="after")
    def _only_a_cutover_overrides(self) -> Self:
        if self.override and self.action == "roll_back":
            raise RefusedError("wrong_action", "is only for cut_over; no check holds up a rollback", "override")
        return self


class Justification(Record):
    reason: Reason
