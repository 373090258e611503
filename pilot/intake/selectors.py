from django.db.models import QuerySet

from pilot.core.actor import Actor
from pilot.core.records.intake import input_refs_meant
from pilot.core.revisions import Shown
from pilot.intake.models import Intake
from pilot.intake.schemas import IntakeQuery
from pilot.storage.keyset import Listing


def visible_intakes(actor: Actor) -> QuerySet[Intake]:
    return actor.scope(Intake.objects.select_related("project"))


def filter_intakes(actor: Actor, query: IntakeQuery) -> Listing[Intake]:
    found = query.narrow(visible_intakes(actor), project_id="project__ref", kind="kind")
    return Listing([found.filter(input_ref__in=input_refs_meant(query.input_ref)) if query.input_ref else found])


def shown_of_intake(intake: Intake) -> list[Shown]:
    return [
        Shown(f"the title is {intake.safe_summary or 'empty'}"),
        Shown(f"the context refs are {' '.join(intake.context_refs) or 'none'}"),
    ]


def has_intake(project_id: int, input_ref: str) -> bool:
    return Intake.objects.filter(project_id=project_id, input_ref=input_ref).exists()
