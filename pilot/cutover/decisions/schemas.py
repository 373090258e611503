"""What callers send to the cutover services."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from pilot.core.errors import RefusedError
from pilot.core.facts import CheckName
from pilot.core.revisions import Revision
from pilot.core.validation.base import Record
from pilot.core.validation.values import OptionalRef, Reason, SafeRef, list_of_at_most
from pilot.cutover.readiness.schemas import Justification
from pilot.web.paging import PageQuery

Action = Literal["cut_over", "roll_back"]
State = Literal["proposed", "approved", "declined", "withdrawn"]


class NewDecision(Record):
    project_id: SafeRef
    automation_id: SafeRef
    action: Action
    reason: Reason
    override: Annotated[
        tuple[CheckName, ...],
        list_of_at_most(50),
        Field(description="The checks that may be unmet. Say why in reason."),
    ] = ()
    revision: Annotated[Revision, Field(description="Of the readiness that a proposal rests on.")] = ""

    @model_validator(mode="after")
    def _only_a_cutover_overrides(self) -> Self:
        if self.override and self.action == "roll_back":
            raise RefusedError("wrong_action", "is only for cut_over; no check holds up a rollback", "override")
        return self


class DecisionQuery(PageQuery):
    project_id: OptionalRef = ""
    automation_id: OptionalRef = ""
    state: State | None = None
    action: Action | None = None


class DecisionForm(Justification):
    outcome: Literal["approve", "decline", "withdraw"]
