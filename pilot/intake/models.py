import time

from django.db import models

from pilot.access.models import Project
from pilot.storage.fields import RefField


class Intake(models.Model):
    """A DurableIntakeResult. There is no column for an objective's text."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="intakes", db_index=False)
    kind = models.TextField()
    input_ref = RefField()
    safe_summary = models.TextField()
    context_refs = models.JSONField(default=list)
    submitted_by = models.TextField()
    created_ns = models.BigIntegerField(default=time.time_ns)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "input_ref"], name="intake_by_ref")]
