from django.db.models import QuerySet

from pilot.core.actor import Actor
from pilot.intake.models import Intake
from pilot.intake.schemas import IntakeQuery
from pilot.storage.keyset import Listing


def visible_intakes(actor: Actor) -> QuerySet[Intake]:
    return actor.scope(Intake.objects.select_related("project"))


def filter_intakes(actor: Actor, query: IntakeQuery) -> Listing[Intake]:
    return Listing(
        [query.narrow(visible_intakes(actor), project_id="project__ref", input_ref="input_ref", kind="kind")]
    )


def has_intake(project_id: int, input_ref: str) -> bool:
    return Intake.objects.filter(project_id=project_id, input_ref=input_ref).exists()
