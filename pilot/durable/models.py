import json
import time
from functools import cached_property
from typing import Any

from django.db import models
from django.db.models import Q

from pilot.access.models import Project
from pilot.durable.outcomes import UNFINISHED, State
from pilot.durable.requests import REQUESTS, Request
from pilot.runs.models import Run
from pilot.storage.fields import RefField


def _newest_by(field: str) -> models.Index:
    return models.Index(fields=[field, "id"], name=f"execution_by_{field}")


class Execution(models.Model):
    """One run of a workflow. Pages read this, never the engine. Until `handed_ns` is set, it is also the outbox."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="+", db_index=False)
    kind = models.TextField()
    connection = models.TextField()
    workflow_id = models.TextField(unique=True)
    request_json = models.TextField()

    # The run that it files under, which may not exist until then. `forget_runs` cleans up after retention.
    automation_ref = RefField()
    run_ref = RefField()
    run = models.ForeignKey(Run, models.DO_NOTHING, null=True, related_name="+", db_constraint=False, db_index=False)
    is_sandbox = models.BooleanField(default=False)
    files_sides = models.BooleanField(default=True)
    revision = models.IntegerField(default=1)  # its place among the run's executions; the later one's sides win
    input_digest = models.BigIntegerField(null=True)  # set if reports started it, and not a person

    state = models.TextField(default=State.QUEUED.value)
    progress_json = models.TextField(default="{}")  # a Progress, and in the end an Outcome
    started_by = models.TextField(default="")
    cancelled_by = models.TextField(default="")
    created_ns = models.BigIntegerField(default=time.time_ns)
    handed_ns = models.BigIntegerField(null=True)
    started_ns = models.BigIntegerField(null=True)
    finished_ns = models.BigIntegerField(null=True)

    class Meta:
        indexes = [
            *map(_newest_by, ("project", "run", "state", "kind", "automation_ref", "run_ref")),
            models.Index(fields=["id"], name="execution_outbox", condition=Q(handed_ns=None)),
            models.Index(
                fields=["id"], name="execution_outbox_by_hand", condition=Q(handed_ns=None, input_digest=None)
            ),
        ]

    @cached_property
    def request(self) -> Request:
        return REQUESTS[self.kind].from_stored(json.loads(self.request_json))

    @cached_property
    def progress(self) -> dict[str, Any]:
        progress: dict[str, Any] = json.loads(self.progress_json)
        return progress

    @property
    def is_unfinished(self) -> bool:
        return self.state in UNFINISHED

    @property
    def duration_ms(self) -> float | None:
        if self.started_ns is None:
            return None
        return max(0, (self.finished_ns or time.time_ns()) - self.started_ns) // 10**6
