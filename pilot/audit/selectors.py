from django.db.models import OuterRef, QuerySet, Subquery

from pilot.audit.models import AuditEntry, AuditHead
from pilot.core.actor import Actor


def visible_entries(actor: Actor) -> QuerySet[AuditEntry]:
    """Entries about users and tokens belong to no project, so an actor who is limited to projects does not see them."""
    return actor.scope(AuditEntry.objects.all(), "project_ref")


def audit_head() -> AuditHead:
    return AuditHead.objects.filter(pk=1).first() or AuditHead()


def newest_entry(project_ref: OuterRef) -> Subquery:
    """The id of a project's newest entry, for a query of projects."""
    return Subquery(AuditEntry.objects.filter(project_ref=project_ref).order_by("-id").values("id")[:1])
