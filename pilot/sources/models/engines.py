import time
from typing import Literal

from django.db import models

from pilot.access.models import Project
from pilot.engines.faults import SourceFault
from pilot.runs.models import Import
from pilot.storage.fields import RefField

SourceState = Literal["following", "behind", "read_once", "retired"]


class EngineSource(models.Model):
    """How far a source has been read. Its address and its secrets stay in its file, and with its reader."""

    SLACK_SECONDS = 120  # past two of its intervals: time for a restart, or a slow sweep

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    name = RefField()
    side = models.TextField()
    engine = models.TextField()
    edition = models.TextField(default="")
    settings_hash = models.TextField(default="")  # keyed, as an address could be guessed
    automation_refs = models.JSONField(default=list)  # those that its file names, or that it has read
    # All that it reads under one set of settings is one import, which a later one can correct.
    filling = models.ForeignKey(Import, models.SET_NULL, null=True, related_name="+")

    every_seconds = models.IntegerField(null=True)  # None: it is not followed
    retired_ns = models.BigIntegerField(null=True)
    retired_by = models.TextField(default="")
    reason = models.TextField(default="")

    cursor_json = models.TextField(default="{}")
    revision = models.BigIntegerField(default=0)  # counts its turns, so that each is stored once
    reader = models.TextField(default="")
    due_ns = models.BigIntegerField(default=0)  # of the next turn; during one, when it is given to another reader

    created_ns = models.BigIntegerField(default=time.time_ns)
    sweep_began_ns = models.BigIntegerField(null=True)
    caught_up_ns = models.BigIntegerField(null=True)  # all that the engine had by then has been read
    read_ns = models.BigIntegerField(null=True)
    runs_read = models.BigIntegerField(default=0)
    runs_rejected = models.BigIntegerField(default=0)
    rejection = models.TextField(default="")
    failures = models.IntegerField(default=0)  # in a row
    fault = models.TextField(default="")
    fault_ns = models.BigIntegerField(null=True)

    class Meta:
        db_table = "sources_source"
        constraints = [models.UniqueConstraint(fields=["project", "name", "side"], name="source_once")]

    @property
    def lag_ms(self) -> int:
        return max(0, time.time_ns() - (self.caught_up_ns or self.created_ns)) // 1_000_000

    @property
    def is_behind(self) -> bool:
        if self.every_seconds is None:
            return False
        is_late = self.lag_ms / 1000 > 2 * self.every_seconds + self.SLACK_SECONDS
        return bool(self.failures) or not self.caught_up_ns or is_late

    @property
    def state(self) -> SourceState:
        if self.every_seconds is None:
            return "retired" if self.retired_ns else "read_once"
        return "behind" if self.is_behind else "following"

    @property
    def last_error(self) -> str:
        return SourceFault(self.fault).explained if self.fault else ""
