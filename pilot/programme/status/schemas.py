from datetime import date
from typing import Annotated, Literal, get_args

from pydantic import Field

from pilot.core.readiness import ReadinessVerdict
from pilot.core.validation.base import Record
from pilot.core.validation.values import OptionalRef
from pilot.web.api import Answer, Timestamp

Phase = Literal["not_started", "shadowing", "ready", "proposed", "cut_over", "rolled_back"]
PHASES: tuple[Phase, ...] = get_args(Phase)
Sort = Literal["name", "phase", "owner", "due", "ready_on", "late"]


class StatusQuery(Record):
    project_id: OptionalRef = ""
    owner: OptionalRef = ""
    archived: Annotated[bool, Field(description="Those that are archived, instead of the others.")] = False


class StatusRow(Answer):
    id: int
    project_id: str
    automation_id: str
    owner: str | None
    due: date | None
    phase: Phase
    verdict: ReadinessVerdict | None = Field(description="Null for a moment, while very many are judged again.")
    next_step: str
    ready_on: date | None = Field(description="In UTC, at the recent pace. Null if time alone will not get it there.")
    late: bool = Field(description="It is not cut over, and its due date has passed or lies before `ready_on`.")
    proposal: int | None = Field(description="The id of the decision that waits.")
    judged_at: Timestamp | None = Field(description="When its readiness was judged. A `ready` still holds now.")

    @property
    def is_unwell(self) -> bool:
        return self.phase == "cut_over" and self.verdict not in (ReadinessVerdict.READY, None)


class Status(Answer):
    as_of: date
    results: list[StatusRow]
