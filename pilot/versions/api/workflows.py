from typing import Self

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from pydantic import Field
from rest_framework.request import Request

from pilot.core.roles import Capability
from pilot.storage.keyset import Listing
from pilot.versions import selectors
from pilot.versions.models import Workflow
from pilot.versions.schemas import WorkflowQuery
from pilot.web.api import Answer, ApiView, answer, operation, page_of


class WorkflowRow(Answer):
    id: int
    project_id: str
    workflow: str
    active_version: int = Field(description="The id of the active version.")
    workflow_version: str = Field(description="Its label.")

    @classmethod
    def of(cls, workflow: Workflow) -> Self:
        active = selectors.active_of(workflow)
        return cls(
            id=workflow.pk,
            project_id=workflow.project.ref,
            workflow=workflow.ref,
            active_version=active.pk,
            workflow_version=active.label,
        )


class WorkflowList(ApiView):
    @operation(Capability.READ, query=WorkflowQuery, answers=page_of(WorkflowRow))
    def get(self, request: Request) -> HttpResponse:
        """The workflows that have a recorded version, newest first."""
        query = self.query(WorkflowQuery)
        found = selectors.listed_workflows(self.actor, query)
        return self.page(Listing([found]), query, lambda rows: map(WorkflowRow.of, rows))


class WorkflowView(ApiView):
    @operation(Capability.READ, answers=WorkflowRow)
    def get(self, request: Request, pk: int) -> HttpResponse:
        """A workflow and its active version."""
        return answer(WorkflowRow.of(get_object_or_404(selectors.visible_workflows(self.actor), pk=pk)))
