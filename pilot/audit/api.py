from typing import Annotated, Any

from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from pydantic import Field
from rest_framework.request import Request

from pilot.audit.models import AuditEntry
from pilot.audit.selectors import visible_entries
from pilot.core.actor import Actor
from pilot.core.roles import Capability
from pilot.core.validation.values import OptionalRef, SafeSummary
from pilot.storage.keyset import Listing
from pilot.web.api import Answer, ApiView, Timestamp, answer, operation, page_of
from pilot.web.filters import Moment, moment_ns
from pilot.web.paging import PageQuery


class AuditQuery(PageQuery):
    project_id: OptionalRef = ""
    automation_id: OptionalRef = ""
    actor: SafeSummary = ""
    action: Annotated[OptionalRef, Field(description="One action, such as `rule.add`, or all of a noun: `rule`.")] = ""
    subject: Annotated[SafeSummary, Field(description="Such as `rule:7`.")] = ""
    since: Annotated[Moment, Field(description="From this date or time on; UTC unless it has an offset.")] = ""
    until: Annotated[Moment, Field(description="Before this date or time.")] = ""

    def listing(self, actor: Actor) -> Listing[AuditEntry]:
        found = self.narrow(
            visible_entries(actor),
            project_id="project_ref",
            automation_id="automation_ref",
            actor="actor",
            subject="subject",
        )
        if self.action:
            found = found.filter(Q(action=self.action) | Q(action__startswith=f"{self.action}."))
        if self.since:
            found = found.filter(time_ns__gte=moment_ns(self.since))
        if self.until:
            found = found.filter(time_ns__lt=moment_ns(self.until))
        return Listing([found])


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
        return self.page(query.listing(self.actor), query, lambda rows: map(_row, rows))


class OneAuditEntry(ApiView):
    @operation(Capability.READ, answers=AuditRow)
    def get(self, request: Request, pk: int) -> HttpResponse:
        """One entry."""
        return answer(_row(get_object_or_404(visible_entries(self.actor), pk=pk)))
