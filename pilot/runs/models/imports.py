"""Where reports came from, so that an import can be corrected and withdrawn; and the reports that never arrived."""

import time
from typing import Literal

from django.db import models

from pilot.runs.models.automations import Automation
from pilot.runs.models.runs import Run
from pilot.storage.fields import RefField


class Import(models.Model):
    """One `pilot import` or upload. Its files' names are not kept: they could hold anything."""

    author = models.TextField()
    created_ns = models.BigIntegerField(default=time.time_ns)
    accepted = models.BigIntegerField(default=0)
    duplicates = models.BigIntegerField(default=0)
    rejected = models.BigIntegerField(default=0)
    withdrawn_ns = models.BigIntegerField(null=True)
    withdrawn_by = models.TextField(default="")
    reason = models.TextField(default="")

    @property
    def state(self) -> Literal["imported", "withdrawing", "withdrawn"]:
        if self.withdrawn_ns is None:
            return "imported"
        return "withdrawing" if any(part.is_being_withdrawn for part in self.parts.all()) else "withdrawn"


class ImportedAutomation(models.Model):
    """What an import, and its withdrawal, did to one automation. It outlasts the automation."""

    source = models.ForeignKey(Import, models.PROTECT, related_name="parts", db_index=False)
    automation = models.ForeignKey(Automation, models.SET_NULL, null=True, related_name="+")
    project_ref = RefField()
    automation_ref = RefField()
    current_rows = models.BigIntegerField(default=0)
    shadow_rows = models.BigIntegerField(default=0)
    undated_rows = models.BigIntegerField(default=0)
    corrected_runs = models.BigIntegerField(default=0)
    mismatches_corrected = models.BigIntegerField(default=0)
    mismatches_withdrawn = models.BigIntegerField(default=0)
    missing_withdrawn = models.BigIntegerField(default=0)
    is_being_withdrawn = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["source", "project_ref", "automation_ref"], name="imported_automation_once")
        ]


class ImportedReport(models.Model):
    """An import holds this observation. Several may, and it may have been posted too."""

    source = models.ForeignKey(Import, models.PROTECT, related_name="+", db_index=False)
    run = models.ForeignKey(Run, models.CASCADE, related_name="+")
    digest = models.BigIntegerField()
    position = models.BigIntegerField()
    row_digest = models.BigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["source", "run", "digest"], name="imported_report_once")]


class RefusedReport(models.Model):
    """All that is kept of a refused observation: the last one of each side that was posted, or that an import held."""

    POSTED = 0

    run = models.ForeignKey(Run, models.CASCADE, related_name="+", db_index=False)
    side = models.TextField()
    source_id = models.BigIntegerField(db_index=True)  # its import, or POSTED
    rule = models.TextField()
    received_ns = models.BigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "side", "source_id"], name="refused_report_once")]
