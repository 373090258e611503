"""Workflows and versions as the API and `pilot push` give them."""

from typing import Any, Self

from pydantic import ConfigDict

from pilot.core.errors import Problem
from pilot.core.stepids.advice import explain_hint, explain_missed_hint
from pilot.core.stepids.definitions import Transition
from pilot.core.stepids.stability import StepIdReport
from pilot.versions.models import TOOK_EFFECT, Version, VersionState
from pilot.versions.services import RejectedError
from pilot.web.api import Answer, Stored, Timestamp


class VersionRow(Answer):
    id: int
    project_id: str
    workflow: str
    workflow_version: str
    parent: int | None
    state: VersionState
    rewrite: bool
    format: str
    report: Stored[StepIdReport]
    created_at: Timestamp
    submitted_by: str
    author: str
    decided_at: Timestamp | None
    decided_by: str
    reason: str
    self_approved: bool
    revision: str

    @classmethod
    def of(cls, version: Version, **more: Any) -> Self:
        return cls(
            id=version.pk,
            project_id=version.workflow.project.ref,
            workflow=version.workflow.ref,
            workflow_version=version.label,
            parent=version.parent_id,
            state=VersionState(version.state),
            rewrite=version.rewrite,
            format=version.format,
            report=version.report,
            created_at=version.created_ns,
            submitted_by=version.submitted_by,
            author=version.author,
            decided_at=version.decided_ns,
            decided_by=version.decided_by,
            reason=version.reason,
            self_approved=version.self_approved,
            revision=version.revision,
            **more,
        )


class StepRow(Answer):
    id: str
    title: str


class VersionDetail(VersionRow):
    steps: list[StepRow]
    transitions: list[Transition]
    advice: list[str]


class Rejection(Answer):
    """`report` and `advice` are there if the file was readable, and the StepId check turned it down."""

    model_config = ConfigDict(json_schema_serialization_defaults_required=False)

    errors: list[Problem]
    report: StepIdReport | None = None
    advice: list[str] = []

    @classmethod
    def of(cls, rejection: RejectedError) -> Self:
        return cls(errors=list(rejection.problems), report=rejection.check.report, advice=list(rejection.check.advice))


def version_detail(version: Version) -> VersionDetail:
    definition, hints = version.definition, StepIdReport.from_stored(version.report).rename_hints
    has_taken_effect = version.state in TOOK_EFFECT
    return VersionDetail.of(
        version,
        steps=[StepRow(id=step.id, title=step.title) for step in definition.steps],
        transitions=definition.transitions,
        advice=[explain_missed_hint(hint) if has_taken_effect else explain_hint(hint, definition) for hint in hints],
    )
