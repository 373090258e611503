"""automations/ and projects/: what has been named, and its settings."""

from datetime import date
from typing import Any, Literal

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from rest_framework.request import Request

from pilot.access.models import Project
from pilot.access.selectors import visible_projects
from pilot.core.revisions import revision_of
from pilot.core.roles import Capability
from pilot.core.settings import Policy
from pilot.runs.automations.schemas import AutomationPatch, AutomationQuery, NewAutomation, ProjectPatch, ProjectQuery
from pilot.runs.automations.selectors import shown_of_automation, shown_of_project, visible_automations
from pilot.runs.automations.services import add_automation, configure_automation, configure_project
from pilot.runs.counts.selectors import no_verdicts, verdict_totals
from pilot.runs.models import Automation
from pilot.storage.keyset import Listing
from pilot.web.api import Answer, ApiView, Stored, answer, operation, page_of


class ProjectRow(Answer):
    id: int
    project_id: str
    failure_categories: list[str]
    defaults: dict[str, Any]
    revision: str


class Rejudging(Answer):
    done: int
    total: int


class AutomationRow(Answer):
    """The settings and policy are those in force. `overrides` holds the ones that are set on the automation itself."""

    id: int
    project_id: str
    automation_id: str
    stage: Literal["shadow", "cut_over", "rolled_back"]
    sandbox: bool
    owner: str | None
    due: date | None
    archived: bool
    status_map: dict[str, str]
    in_flight_statuses: list[str]
    success_statuses: list[str]
    grace_seconds: int
    shadow_source: Literal["posted", "durable"]
    failure_statuses: list[str]
    evidence_versions: Literal["newest", "all"]
    comparison: Literal["exact", "rates"]
    varying: list[str]
    sample_rate: float
    step_map: dict[str, str]
    policy: Stored[Policy]
    overrides: dict[str, Any]
    rejudging: Rejudging | None
    revision: str


class AutomationDetail(AutomationRow):
    verdicts: dict[str, int]


def _project(project: Project) -> ProjectRow:
    return ProjectRow(
        id=project.pk,
        project_id=project.ref,
        failure_categories=project.failure_categories,
        defaults=project.defaults,
        revision=revision_of(shown_of_project(project)),
    )


def _automation_values(automation: Automation) -> dict[str, Any]:
    progress = {"done": automation.rejudge_done, "total": max(automation.rejudge_total, automation.rejudge_done)}
    return {
        "id": automation.pk,
        "project_id": automation.project.ref,
        "automation_id": automation.ref,
        "stage": automation.stage,
        "sandbox": automation.is_sandbox,
        "owner": automation.owner or None,
        "due": automation.due,
        "archived": automation.archived,
        "overrides": automation.overrides,
        "revision": revision_of(shown_of_automation(automation)),
        "rejudging": progress if automation.is_rejudging else None,
        **automation.settings.model_dump(mode="json"),
    }


class Projects(ApiView):
    @operation(Capability.READ, query=ProjectQuery, answers=page_of(ProjectRow))
    def get(self, request: Request) -> HttpResponse:
        """List projects."""
        query = self.query(ProjectQuery)
        projects = query.narrow(visible_projects(self.actor), project_id="ref")
        return self.page(Listing([projects]), query, lambda rows: map(_project, rows))


class OneProject(ApiView):
    @operation(Capability.READ, answers=ProjectRow)
    def get(self, request: Request, pk: int) -> HttpResponse:
        """A project's failure categories, and the defaults of its automations."""
        return answer(_project(self._find(pk)))

    @operation(Capability.APPROVE, body=ProjectPatch, answers=ProjectRow)
    def patch(self, request: Request, pk: int) -> HttpResponse:
        """Replace its failure categories, or merge into its defaults. Null removes a default."""
        configure_project(self.actor, self._find(pk), self.body(ProjectPatch))
        return self.get(request, pk)

    def _find(self, pk: int) -> Project:
        return get_object_or_404(visible_projects(self.actor), pk=pk)


class Automations(ApiView):
    @operation(Capability.READ, query=AutomationQuery, answers=page_of(AutomationRow))
    def get(self, request: Request) -> HttpResponse:
        """List automations."""
        query = self.query(AutomationQuery)
        automations = query.narrow(
            visible_automations(self.actor), project_id="project__ref", automation_id="ref", owner="owner"
        )
        return self.page(
            Listing([automations]), query, lambda rows: (AutomationRow(**_automation_values(row)) for row in rows)
        )

    @operation(Capability.OPERATE, body=NewAutomation, answers={200: AutomationRow, 201: AutomationRow})
    def post(self, request: Request) -> HttpResponse:
        """Add an automation before its first report. 200 means that it was there already, just so."""
        automation, is_new = add_automation(self.actor, self.body(NewAutomation))
        return answer(AutomationRow(**_automation_values(automation)), 201 if is_new else 200)


class OneAutomation(ApiView):
    @operation(Capability.READ, answers=AutomationDetail)
    def get(self, request: Request, pk: int) -> HttpResponse:
        """An automation's stage, settings, policy, and verdict counts for all time."""
        automation = get_object_or_404(visible_automations(self.actor), pk=pk)
        counted = verdict_totals([pk])[pk]
        return answer(AutomationDetail(**_automation_values(automation), verdicts=no_verdicts() | counted))

    @operation(Capability.APPROVE, body=AutomationPatch, answers=AutomationDetail)
    def patch(self, request: Request, pk: int) -> HttpResponse:
        """Change the keys that are sent; `policy` merges key by key. Null makes a key inherited again."""
        configure_automation(self.actor, get_object_or_404(visible_automations(self.actor), pk=pk), self.json_body())
        return self.get(request, pk)
