import time
from enum import StrEnum
from functools import cached_property

from django.db import models
from pydantic_core import from_json

from pilot.access.models import Project
from pilot.access.selectors import folded
from pilot.core.revisions import Shown, revision_of
from pilot.core.stepids.definitions import WorkflowDef
from pilot.storage.fields import RefField


class VersionState(StrEnum):
    ACTIVE = "active"
    SUPERSEDED = "superseded"
    AWAITING_APPROVAL = "awaiting_approval"
    DECLINED = "declined"
    STALE = "stale"


# These versions form one line, oldest first by id. Only what they declare excuses a difference or carries history.
TOOK_EFFECT = (VersionState.ACTIVE, VersionState.SUPERSEDED)


class Workflow(models.Model):
    """Comes into being with its first version. Its row is locked while its versions change."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="workflows")
    ref = RefField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "ref"], name="workflow_by_ref")]


class Version(models.Model):
    """Its definition never changes. Its state, its authors while it waits, and its renames may."""

    workflow = models.ForeignKey(Workflow, models.PROTECT, related_name="versions")
    label = RefField()
    parent = models.ForeignKey("self", models.PROTECT, null=True, related_name="children")
    state = models.TextField()
    rewrite = models.BooleanField()  # the file has the marker
    format = models.TextField()
    digest = models.TextField()
    definition_json = models.TextField()  # a WorkflowDef; text, because jsonb would reorder a step's keys
    report = models.JSONField()  # a StepIdReport, against the parent
    # Parts of those two, for readers that need nothing else.
    step_ids = models.JSONField()  # in transition order
    renamed = models.JSONField()  # the parent's id: this version's

    created_ns = models.BigIntegerField(default=time.time_ns)
    submitted_by = models.TextField()
    author = models.TextField(default="")
    decided_ns = models.BigIntegerField(null=True)
    decided_by = models.TextField(default="")
    reason = models.TextField(default="")
    self_approved = models.BooleanField(default=False)
    other_authors = models.JSONField(default=list)  # named when it was sent again while it waited
    late_renames = models.JSONField(default=list)  # those of `renamed` that an approver declared, with who and why

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["workflow", "label"], name="version_by_label"),
            models.UniqueConstraint(fields=["workflow"], condition=models.Q(state="active"), name="one_active_version"),
        ]
        indexes = [models.Index(fields=["state", "id"], name="version_by_state")]

    @cached_property
    def definition(self) -> WorkflowDef:
        return WorkflowDef.from_stored(from_json(self.definition_json))

    @property
    def authors(self) -> list[str]:
        return [self.author, *self.other_authors] if self.author else []

    def is_proposed_by(self, name: str) -> bool:
        """1.0.0 stored an author as typed, in any case."""
        return name == self.submitted_by or folded(name) in map(folded, self.authors)

    @property
    def shown(self) -> list[Shown]:
        """Its steps and its parent never change."""
        return [
            Shown(f"this version is {self.state.replace('_', ' ')}"),
            Shown(f"its author is {' with '.join(self.authors) or 'unnamed'}"),
        ]

    @property
    def revision(self) -> str:
        return revision_of(self.shown)

    @property
    def is_awaiting(self) -> bool:
        return self.state == VersionState.AWAITING_APPROVAL
