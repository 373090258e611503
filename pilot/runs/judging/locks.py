"""The locks under which runs are judged. They are taken in one order: project, then automations by id."""

from pilot.access.services.projects import lock_projects
from pilot.runs.models import Automation
from pilot.storage import bulk


def lock_automation(automation_id: int) -> Automation:
    """Inside a write transaction: the automation as it is now, with no report being judged beside it."""
    bulk.lock_rows(Automation, [automation_id])
    return Automation.objects.select_related("project").get(pk=automation_id)


def lock_project(project_id: int) -> list[Automation]:
    """Inside a write transaction: locks a project and all its automations, and lets no new one appear."""
    lock_projects([project_id])
    automations = Automation.objects.filter(project_id=project_id)
    bulk.lock_rows(Automation, list(automations.values_list("pk", flat=True)))
    return list(automations.select_related("project"))
