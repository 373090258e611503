"""What the API and the forms may ask for."""

from pydantic import Field

from pilot.core.base import Record
from pilot.core.rules import ComparisonRule
from pilot.core.values import OptionalRef, Reason, SafeRef, SafeSummary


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
    reason: Reason
