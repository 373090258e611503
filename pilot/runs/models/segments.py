"""The tags that an automation counts, and their counts."""

from django.db import models

from pilot.runs.models.automations import Automation
from pilot.runs.models.counts import ByTimeAndVersion, once
from pilot.storage.fields import RefField


class Segment(models.Model):
    """One whose `run_count` has fallen to 0 takes no room."""

    automation = models.ForeignKey(Automation, models.CASCADE, related_name="segments", db_index=False)
    key = RefField()
    value = RefField()  # empty for the group of further values
    run_count = models.BigIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["automation", "key", "value"], name="segment_once")]


class SegmentCount(ByTimeAndVersion):
    """For all time, the versions are taken together. Waived runs are left out."""

    COUNTS = ("compared", "mismatches", "missing_shadow")

    segment_id = models.BigIntegerField()
    compared = models.BigIntegerField()
    mismatches = models.BigIntegerField()
    missing_shadow = models.BigIntegerField()

    class Meta:
        constraints = once("segment_count_once", "segment_id")


class DivergenceSegmentCount(models.Model):
    automation = models.ForeignKey(Automation, models.CASCADE, related_name="+", db_index=False)
    divergence_id = models.BigIntegerField()
    segment_id = models.BigIntegerField()
    n = models.BigIntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["automation", "divergence_id", "segment_id"], name="divergence_segment_once"
            )
        ]
