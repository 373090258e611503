"""Workflows and versions as the API and `pilot push` give them."""

from typing import Any, Self

from pydantic import ConfigDict, Field

from pilot.core.errors import Problem
from pilot.core.stepids.advice import explain_hint, explain_missed_hint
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
    other_authors: list[str]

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
            other_authors=version.other_authors,
            **more,
        )


class StepRow(Answer):
    id: str
    title: str


class TransitionRow(Answer):
    sources: list[str]
    targets: list[str]
    when: str
    title: str


class LateRename(Answer):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    old: str = Field(alias="from")
    new: str = Field(alias="to")
    reason: str
    declared_by: str
    declared_at: Timestamp = Field(validation_alias="declared_ns")


class VersionDetail(VersionRow):
    steps: list[StepRow]
    transitions: list[TransitionRow]
    advice: list[str]
    late_renames: list[LateRename]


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
        transitions=[
            TransitionRow(sources=list(way.sources), targets=list(way.targets), when=way.when, title=way.title)
            for way in definition.transitions
        ],
        late_renames=[LateRename.model_validate(late) for late in version.late_renames],
        advice=[explain_missed_hint(hint) if has_taken_effect else explain_hint(hint, definition) for hint in hints],
    )
