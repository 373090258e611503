from django.db.models import OuterRef, Q, QuerySet, Subquery

from pilot.audit.models import AuditEntry, AuditHead
from pilot.audit.schemas import AuditQuery
from pilot.core.actor import Actor
from pilot.storage.keyset import Listing
from pilot.web.filters import moment_ns


def visible_entries(actor: Actor) -> QuerySet[AuditEntry]:
    """Entries about users and tokens belong to no project, so an actor who is limited to projects does not see them."""
    return actor.scope(AuditEntry.objects.all(), "project_ref")


def audit_head() -> AuditHead:
    return AuditHead.objects.filter(pk=1).first() or AuditHead()


def newest_entry(project_ref: OuterRef) -> Subquery:
    """The id of a project's newest entry, for a query of projects."""
    return Subquery(AuditEntry.objects.filter(project_ref=project_ref).order_by("-id").values("id")[:1])


def filter_entries(actor: Actor, query: AuditQuery) -> Listing[AuditEntry]:
    refs = {"project_id": "project_ref", "automation_id": "automation_ref"}
    found = query.narrow(visible_entries(actor), actor="actor", subject="subject", **refs)
    if query.action:
        found = found.filter(Q(action=query.action) | Q(action__startswith=f"{query.action}."))
    if query.since:
        found = found.filter(time_ns__gte=moment_ns(query.since))
    if query.until:
        found = found.filter(time_ns__lt=moment_ns(query.until))
    return Listing([found])
