from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from pydantic import Field
from rest_framework.request import Request

from pilot.core.roles import Capability
from pilot.core.stepids.alignment import diff_rows
from pilot.core.stepids.stability import StepIdReport
from pilot.versions import renaming, selectors, services
from pilot.versions.api.answers import Rejection, VersionDetail, VersionRow, version_detail
from pilot.versions.schemas import DiffQuery, RenameRequest, VersionDecision, VersionQuery, VersionSubmission
from pilot.web.api import ApiView, answer, operation, page_of


class VersionDiff(StepIdReport):
    """The report's keys, which are also under `report`, where a version and `pilot diff` have them."""

    against: int | None
    report: StepIdReport
    changed_keys: dict[str, list[str]] = Field(description="For retained and renamed steps, by their newer id.")


class VersionList(ApiView):
    @operation(Capability.READ, query=VersionQuery, answers=page_of(VersionRow))
    def get(self, request: Request) -> HttpResponse:
        """Versions, newest first."""
        query = self.query(VersionQuery)
        return self.page(selectors.filter_versions(self.actor, query), query, lambda rows: map(VersionRow.of, rows))

    @operation(
        Capability.REPORT, body=VersionSubmission, answers={200: VersionDetail, 201: VersionDetail, 400: Rejection}
    )
    def post(self, request: Request) -> HttpResponse:
        """Checks a definition against the workflow's active version and records it. 200 if it is already recorded."""
        try:
            version, is_new = services.submit_version(self.actor, self.body(VersionSubmission))
        except services.RejectedError as rejection:
            return answer(Rejection.of(rejection), 400)
        return answer(version_detail(version), 201 if is_new else 200)


class VersionView(ApiView):
    @operation(Capability.READ, answers=VersionDetail)
    def get(self, request: Request, pk: int) -> HttpResponse:
        """A version, with its report, steps and transitions."""
        return answer(version_detail(get_object_or_404(selectors.visible_versions(self.actor), pk=pk)))


class VersionDiffView(ApiView):
    @operation(Capability.READ, query=DiffQuery, answers=VersionDiff)
    def get(self, request: Request, pk: int) -> HttpResponse:
        """The report on this version as if `against` were its parent, with the renames of the versions in between."""
        visible, against = selectors.visible_versions(self.actor), self.query(DiffQuery).against
        version = get_object_or_404(visible, pk=pk)
        other = get_object_or_404(visible, pk=against) if against else version.parent
        report = selectors.report_between(other, version)
        rows = diff_rows(other.definition if other else None, version.definition, report)
        keys = {row.after.id: row.keys for row in rows if row.after and row.keys}
        more: dict[str, Any] = {"report": report, "against": other and other.pk, "changed_keys": keys}
        return answer(VersionDiff.model_construct(**dict(report) | more))


class VersionApproval(ApiView):
    @operation(Capability.APPROVE, body=VersionDecision, answers=VersionDetail)
    def post(self, request: Request, pk: int) -> HttpResponse:
        """Makes a waiting rewrite the active version. Neither its submitter nor its author may."""
        version = get_object_or_404(selectors.visible_versions(self.actor), pk=pk)
        services.approve_version(self.actor, version, self.body(VersionDecision))
        return answer(version_detail(version))


class VersionDecline(ApiView):
    @operation(Capability.APPROVE, body=VersionDecision, answers=VersionDetail)
    def post(self, request: Request, pk: int) -> HttpResponse:
        """Ends a waiting rewrite. The active version stays."""
        version = get_object_or_404(selectors.visible_versions(self.actor), pk=pk)
        services.decline_version(self.actor, version, self.body(VersionDecision))
        return answer(version_detail(version))


class VersionRename(ApiView):
    @operation(Capability.APPROVE, body=RenameRequest, answers=VersionDetail)
    def post(self, request: Request, pk: int) -> HttpResponse:
        """Declares a rename that this version made without saying so, after it took effect."""
        version = get_object_or_404(selectors.visible_versions(self.actor), pk=pk)
        renaming.declare_rename(self.actor, version, self.body(RenameRequest))
        return answer(version_detail(version))

    @operation(Capability.APPROVE, body=RenameRequest, answers=VersionDetail)
    def delete(self, request: Request, pk: int) -> HttpResponse:
        """Takes back a rename that an approver declared."""
        version = get_object_or_404(selectors.visible_versions(self.actor), pk=pk)
        renaming.withdraw_rename(self.actor, version, self.body(RenameRequest))
        return answer(version_detail(version))
