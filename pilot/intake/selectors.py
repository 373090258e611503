from django.db.models import QuerySet

from pilot.core.actor import Actor
from pilot.intake.models import Intake


def visible_intakes(actor: Actor) -> QuerySet[Intake]:
    return actor.scope(Intake.objects.select_related("project"))
