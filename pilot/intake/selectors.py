from django.db.models import QuerySet

from pilot.access.actor import Actor
from pilot.intake.models import Intake


def intakes(actor: Actor) -> QuerySet[Intake]:
    return actor.scope(Intake.objects.select_related("project"))
