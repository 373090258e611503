"""imports/: what each import held, its rows, and its withdrawal."""

from typing import Literal, Self

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from pydantic import Field
from rest_framework.request import Request

from pilot.core.records.reports import IngestAnswer
from pilot.core.roles import Capability
from pilot.runs.imports.schemas import ImportQuery, ImportRows, Withdrawal
from pilot.runs.imports.selectors import filter_imports, visible_imports
from pilot.runs.imports.services import add_rows, start_import
from pilot.runs.imports.withdrawal import withdraw_import
from pilot.runs.models import Import, ImportedAutomation
from pilot.web.api import Answer, ApiView, Timestamp, answer, operation, page_of


class ImportPart(Answer):
    """What an import did to one automation."""

    project_id: str
    automation_id: str
    current_rows: int
    shadow_rows: int
    undated_rows: int
    corrected_runs: int = Field(description="Runs in which it took the place of an earlier result.")
    mismatches_corrected: int = Field(description="Those of them that no longer count against the shadow.")
    mismatches_withdrawn: int
    missing_withdrawn: int

    @classmethod
    def of(cls, part: ImportedAutomation) -> Self:
        return cls.model_validate(vars(part) | {"project_id": part.project_ref, "automation_id": part.automation_ref})


class ImportRow(Answer):
    id: int
    state: Literal["imported", "withdrawing", "withdrawn"]
    author: str
    created_at: Timestamp
    accepted: int
    duplicates: int
    rejected: int
    automations: list[ImportPart]
    withdrawn_by: str | None
    withdrawn_at: Timestamp | None
    reason: str | None

    @classmethod
    def of(cls, source: Import) -> Self:
        return cls(
            id=source.pk,
            state=source.state,
            author=source.author,
            created_at=source.created_ns,
            accepted=source.accepted,
            duplicates=source.duplicates,
            rejected=source.rejected,
            automations=[ImportPart.of(part) for part in source.parts.all()],
            withdrawn_by=source.withdrawn_by or None,
            withdrawn_at=source.withdrawn_ns,
            reason=source.reason or None,
        )


class Imports(ApiView):
    @operation(Capability.READ, query=ImportQuery, answers=page_of(ImportRow))
    def get(self, request: Request) -> HttpResponse:
        """List imports, newest first."""
        query = self.query(ImportQuery)
        return self.page(filter_imports(self.actor, query), query, lambda rows: map(ImportRow.of, rows))

    @operation(Capability.REPORT, answers={201: ImportRow})
    def post(self, request: Request) -> HttpResponse:
        """Start an import, as `pilot import --url` does. Then post its rows."""
        return answer(ImportRow.of(start_import(self.actor)), 201)


class OneImport(ApiView):
    @operation(Capability.READ, answers=ImportRow)
    def get(self, request: Request, pk: int) -> HttpResponse:
        """One import."""
        return answer(ImportRow.of(get_object_or_404(visible_imports(self.actor), pk=pk)))

    @operation(Capability.OPERATE, body=Withdrawal, answers=ImportRow)
    def delete(self, request: Request, pk: int) -> HttpResponse:
        """Withdraw it: its runs are judged as if it had never come. It stays in the list."""
        withdraw_import(self.actor, get_object_or_404(visible_imports(self.actor), pk=pk).pk, self.body(Withdrawal))
        return self.get(request, pk)


class RowsOfImport(ApiView):
    @operation(Capability.REPORT, body=ImportRows, answers=IngestAnswer)
    def post(self, request: Request, pk: int) -> HttpResponse:
        """Add rows to an import that you started. The answer is that of `observations/`, always with status 200."""
        source = get_object_or_404(visible_imports(self.actor), pk=pk)
        return answer(add_rows(self.actor, source.pk, self.body(ImportRows)))
