"""What the API and the forms may ask for."""

from typing import Annotated, Literal

from pydantic import Field

from pilot.core.comparison.rules import ComparedField, ComparisonRule
from pilot.core.revisions import Revision
from pilot.core.validation.base import Record
from pilot.core.validation.values import OptionalRef, Reason, SafeRef, SafeSummary
from pilot.runs.search.tags import TagFilter
from pilot.web.filters import Id, Moment
from pilot.web.paging import PageQuery


class ScopedRule(ComparisonRule):
    project_id: SafeRef
    automation_id: OptionalRef = Field(default="", description="Absent: every automation of the project.")

    @property
    def definition(self) -> dict[str, object]:
        """The rule alone, as it is stored."""
        return self.model_dump(mode="json", include=set(ComparisonRule.model_fields), exclude_defaults=True)


class RuleDraft(ScopedRule):
    """A rule to try out. It needs no reason yet."""

    reason: SafeSummary = ""


class NewRule(ScopedRule):
    reason: Reason


class DivergenceDecision(Record):
    """An acceptance leaves out the runs that have joined since `revision`."""

    reason: Reason
    revision: Revision = ""


class RunWaiver(Record):
    reason: Reason


class WaivedRuns(Record):
    """Among the runs that coverage counts as missing."""

    since: Moment = ""
    until: Moment = ""
    tag: TagFilter = ""


class NewWaiver(WaivedRuns):
    reason: Reason
    revision: Revision = ""


State = Literal["open", "accepted", "fixed"]


class DivergenceQuery(PageQuery):
    project_id: OptionalRef = ""
    automation_id: OptionalRef = ""
    state: State | None = None
    untried: Annotated[bool, Field(description="The fixes that one automation's readiness counts as untried.")] = False
    since: Annotated[Moment, Field(description="Those with a run from this date or time on.")] = ""


class RuleRemoval(Record):
    reason: SafeSummary = ""


class RuleQuery(PageQuery):
    project_id: OptionalRef = ""
    automation_id: Annotated[OptionalRef, Field(description="Its own rules, and those of its whole project.")] = ""


class RuleStart(Record):
    """What the form is filled in from: a run's difference, or only a scope."""

    run: Id | None = None
    difference: Annotated[int, Field(ge=0)] = 0
    ignore: ComparedField | None = None
    project_id: OptionalRef = ""
    automation_id: OptionalRef = ""
