from typing import Any

from pilot.access.services.projects import ensure_project
from pilot.audit import services as audit
from pilot.core.actor import Actor
from pilot.core.records.intake import DurableIntakeRequest, DurableIntakeResult, normalize_intake, refuse_the_objective
from pilot.core.revisions import require_unchanged
from pilot.core.roles import Capability
from pilot.intake.models import Intake
from pilot.intake.schemas import IntakePatch
from pilot.intake.selectors import shown_of_intake
from pilot.storage.transactions import write_transaction


def submit_intake(actor: Actor, values: Any) -> tuple[Intake, bool]:
    """Takes a request, or a result that the caller normalized. Returns the intake, and whether it is new."""
    if isinstance(values, dict) and "input_ref" in values:
        result = DurableIntakeResult.model_validate(values)
        refuse_the_objective(result.safe_summary, result.project_id, result.input_ref)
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


def change_intake(actor: Actor, intake: Intake, patch: IntakePatch) -> None:
    """Updates `intake` in place. The audit log gets no value: a title is often removed because it told too much."""
    project = intake.project.ref
    actor.require(Capability.OPERATE, project)
    refuse_the_objective(patch.safe_summary, project, intake.input_ref)
    values = patch.model_dump(mode="json", exclude_unset=True, exclude={"revision"})
    with write_transaction():
        intake.refresh_from_db(from_queryset=Intake.objects.select_for_update())
        require_unchanged(patch.revision, shown_of_intake(intake))
        if changed := [name for name, value in values.items() if getattr(intake, name) != value]:
            vars(intake).update(values)
            intake.save(update_fields=changed)
            audit.record(actor, "intake.change", f"intake:{intake.pk}", project=project, changed=changed)
