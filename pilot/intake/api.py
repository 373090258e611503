from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from rest_framework.request import Request

from pilot.core.records.vocabulary import IntakeKind
from pilot.core.revisions import revision_of
from pilot.core.roles import Capability
from pilot.intake.models import Intake
from pilot.intake.schemas import IntakePatch, IntakeQuery, NewIntake
from pilot.intake.selectors import filter_intakes, shown_of_intake, visible_intakes
from pilot.intake.services import change_intake, submit_intake
from pilot.web.api import Answer, ApiView, Timestamp, answer, operation, page_of


class IntakeRow(Answer):
    id: int
    project_id: str
    kind: IntakeKind
    input_ref: str
    safe_summary: str
    context_refs: list[str]
    created_at: Timestamp
    revision: str


def _row(intake: Intake) -> IntakeRow:
    return IntakeRow(
        id=intake.pk,
        project_id=intake.project.ref,
        kind=IntakeKind(intake.kind),
        input_ref=intake.input_ref,
        safe_summary=intake.safe_summary,
        context_refs=intake.context_refs,
        created_at=intake.created_ns,
        revision=revision_of(shown_of_intake(intake)),
    )


class Intakes(ApiView):
    @operation(Capability.READ, query=IntakeQuery, answers=page_of(IntakeRow))
    def get(self, request: Request) -> HttpResponse:
        """List intakes, newest first."""
        query = self.query(IntakeQuery)
        return self.page(filter_intakes(self.actor, query), query, lambda rows: map(_row, rows))

    @operation(Capability.REPORT, body=NewIntake, answers={200: IntakeRow, 201: IntakeRow})
    def post(self, request: Request) -> HttpResponse:
        """Turn a Jira key or an objective into an input ref. The objective is never kept. 200 means it was known."""
        intake, is_new = submit_intake(self.actor, self.json_body())
        return answer(_row(intake), 201 if is_new else 200)


class OneIntake(ApiView):
    @operation(Capability.READ, answers=IntakeRow)
    def get(self, request: Request, pk: int) -> HttpResponse:
        """One intake."""
        return answer(_row(get_object_or_404(visible_intakes(self.actor), pk=pk)))

    @operation(Capability.OPERATE, body=IntakePatch, answers=IntakeRow)
    def patch(self, request: Request, pk: int) -> HttpResponse:
        """Change or remove its title and context refs."""
        intake = get_object_or_404(visible_intakes(self.actor), pk=pk)
        change_intake(self.actor, intake, self.body(IntakePatch))
        return answer(_row(intake))
