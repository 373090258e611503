from typing import Any

from pilot.access.services.projects import ensure_project
from pilot.core.actor import Actor
from pilot.core.records.intake import DurableIntakeRequest, DurableIntakeResult, normalize_intake
from pilot.core.roles import Capability
from pilot.intake.models import Intake
from pilot.storage.transactions import write_transaction


def submit_intake(actor: Actor, values: Any) -> tuple[Intake, bool]:
    """Takes a request, or a result that the caller normalized. Returns the intake, and whether it is new."""
    if isinstance(values, dict) and "input_ref" in values:
        result = DurableIntakeResult.model_validate(values)
    else:
        result = normalize_intake(DurableIntakeRequest.model_validate(values))
    actor.require(Capability.REPORT, result.project_id)
    with write_transaction():
        return Intake.objects.get_or_create(
            project=ensure_project(result.project_id),
            input_ref=result.input_ref,
            defaults={
                "kind": result.kind,
                "safe_summary": result.safe_summary,
                "context_refs": list(result.context_refs),
                "submitted_by": actor.name,
            },
        )
