from django.db.models import QuerySet

from pilot.access.actor import Actor
from pilot.access.models import AuditEntry


def entries(actor: Actor) -> QuerySet[AuditEntry]:
    """Entries about users and tokens belong to no project, so an actor who is limited to projects does not see them."""
    return actor.scope(AuditEntry.objects.all(), "project_ref")
