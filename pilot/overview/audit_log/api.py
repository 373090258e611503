from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from pydantic import Field
from rest_framework.request import Request

from pilot.audit.models import AuditEntry
from pilot.audit.selectors import visible_entries
from pilot.core.roles import Capability
from pilot.overview.audit_log.schemas import AuditQuery
from pilot.overview.audit_log.selectors import filter_entries
from pilot.web.api import Answer, ApiView, Timestamp, answer, operation, page_of


class AuditRow(Answer):
    id: int = Field(description="Its place in the chain, from 1.")
    time: Timestamp
    actor: str
    action: str
    subject: str
    project_id: str | None
    automation_id: str | None
    details: dict[str, Any]
    sha256: str


def _row(entry: AuditEntry) -> AuditRow:
    return AuditRow(
        id=entry.pk,
        time=entry.time_ns,
        actor=entry.actor,
        action=entry.action,
        subject=entry.subject,
        project_id=entry.project_ref or None,
        automation_id=entry.automation_ref or None,
        details=entry.details,
        sha256=entry.sha256,
    )


class AuditEntries(ApiView):
    @operation(Capability.READ, query=AuditQuery, answers=page_of(AuditRow))
    def get(self, request: Request) -> HttpResponse:
        """List changes to rules, settings, versions, divergences, decisions, users and tokens, newest first."""
        query = self.query(AuditQuery)
        return self.page(filter_entries(self.actor, query), query, lambda rows: map(_row, rows))


class OneAuditEntry(ApiView):
    @operation(Capability.READ, answers=AuditRow)
    def get(self, request: Request, pk: int) -> HttpResponse:
        """One entry."""
        return answer(_row(get_object_or_404(visible_entries(self.actor), pk=pk)))
