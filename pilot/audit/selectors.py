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


def lately_edited() -> dict[tuple[str, str], int]:
    """When a person last changed each automation that the newest entries name, by its project and its ref."""
    newest = AuditEntry.objects.order_by("-id").values_list("project_ref", "automation_ref", "time_ns")[:100]
    return {(project, automation): time_ns for project, automation, time_ns in list(newest)[::-1]}
