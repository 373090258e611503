from collections import Counter
from dataclasses import asdict
from typing import Annotated, Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from pydantic import Field
from rest_framework.request import Request

from pilot.core.comparison.rules import ComparedField, RuleKind
from pilot.core.roles import Capability
from pilot.core.validation.values import Scalar
from pilot.runs.models import Rule
from pilot.runs.triage import selectors, services
from pilot.runs.triage.preview import preview_rule
from pilot.runs.triage.schemas import NewRule, RuleDraft, RuleQuery, RuleRemoval
from pilot.web.api import Answer, ApiView, Timestamp, answer, operation, page_of


class RuleRow(Answer):
    id: int
    project_id: str
    automation_id: str | None
    kind: RuleKind
    field: ComparedField
    key: str | None = None
    pairs: list[Annotated[list[Scalar], Field(min_length=2, max_length=2)]] = []
    absolute: float | None = None
    relative: float | None = None
    failure_category: str | None = None
    reason: str
    author: str
    created_at: Timestamp
    excused: int = Field(description="Excused runs in which it excuses a difference now.")
    partly: int = Field(description="Runs in which it excuses one difference, and that another keeps a mismatch.")


class RulePreview(Answer):
    would_excuse: int = Field(description="Mismatches that would become excused.")
    of: int = Field(description="The runs looked at: the newest 10,000 that the rule would cover.")
    mismatches: int = Field(description="How many of those are mismatches now.")
    partly: int = Field(description="Mismatches that would lose one difference and keep another.")
    would_reopen: int = Field(description="Accepted runs that would get a new cause, and be mismatches again.")
    would_unfix: int = Field(description="Runs of a fixed divergence that would get a new cause, in an open one.")
    key_is_unknown: bool = Field(description="None of the newest runs has a field or step with the rule's key.")


def _rows(rules: list[Rule]) -> list[RuleRow]:
    touched = selectors.runs_touched(rules)
    return [_row(rule, touched[rule.pk]) for rule in rules]


def _row(rule: Rule, touched: Counter[str]) -> RuleRow:
    definition: dict[str, Any] = rule.definition
    return RuleRow(
        id=rule.pk,
        project_id=rule.project.ref,
        automation_id=rule.automation.ref if rule.automation else None,
        reason=rule.reason,
        author=rule.author,
        created_at=rule.created_ns,
        excused=touched["excused"],
        partly=touched["mismatch"],
        **definition,
    )


class Rules(ApiView):
    @operation(Capability.READ, query=RuleQuery, answers=page_of(RuleRow))
    def get(self, request: Request) -> HttpResponse:
        """List rules, newest first."""
        query = self.query(RuleQuery)
        return self.page(selectors.filter_rules(self.actor, query), query, _rows)

    @operation(Capability.APPROVE, body=NewRule, answers={200: RuleRow, 201: RuleRow})
    def post(self, request: Request) -> HttpResponse:
        """Add a rule, and judge history again. 200 means that the same scope had this rule already."""
        rule, is_new = services.add_rule(self.actor, self.body(NewRule))
        return answer(_rows([rule])[0], 201 if is_new else 200)


class PreviewRule(ApiView):
    @operation(Capability.READ, body=RuleDraft, answers=RulePreview)
    def post(self, request: Request) -> HttpResponse:
        """Count what a rule would excuse among the newest 10,000 runs. Nothing is saved."""
        return answer(RulePreview(**asdict(preview_rule(self.actor, self.body(RuleDraft)))))


class OneRule(ApiView):
    @operation(Capability.READ, answers=RuleRow)
    def get(self, request: Request, pk: int) -> HttpResponse:
        """One rule."""
        return answer(_rows([get_object_or_404(selectors.visible_rules(self.actor), pk=pk)])[0])

    @operation(Capability.APPROVE, body=RuleRemoval, answers={204: None})
    def delete(self, request: Request, pk: int) -> HttpResponse:
        """Delete a rule, and judge history again."""
        rule = get_object_or_404(selectors.visible_rules(self.actor), pk=pk)
        services.delete_rule(self.actor, rule, self.body(RuleRemoval))
        return HttpResponse(status=204)
