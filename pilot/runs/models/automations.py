"""An automation, and what belongs to it as a whole."""

import time
from collections.abc import Iterable, Sequence
from functools import cached_property

from django.db import models

from pilot.access.models import Project
from pilot.core.comparison.rules import ComparisonRule
from pilot.core.settings import AutomationSettings, resolved
from pilot.storage.fields import RefField


def started_anew_ns(restarted_ns: int, cutover_periods: Iterable[Sequence[int | None]]) -> int:
    """The last restart or rollback; 0 if there was none."""
    return max([restarted_ns, *(end_ns or 0 for _, end_ns in cutover_periods)])


class Automation(models.Model):
    """Whatever judges its runs, or changes how they are judged, first locks this row."""

    class Stage(models.TextChoices):
        SHADOW = "shadow"
        CUT_OVER = "cut_over"
        ROLLED_BACK = "rolled_back"

    project = models.ForeignKey(Project, models.PROTECT, related_name="automations", db_index=False)
    ref = RefField()
    overrides = models.JSONField(default=dict)  # only the settings and policy that were set here
    is_sandbox = models.BooleanField(default=False)
    owner = RefField(default="")
    due = models.DateField(null=True)
    archived = models.BooleanField(default=False)
    planned_ns = models.BigIntegerField(null=True)  # when a person added it, before any report named it
    stage = models.TextField(default=Stage.SHADOW)
    cutover_periods = models.JSONField(default=list)  # [start_ns, end_ns or null], oldest first
    evidence_restarted_ns = models.BigIntegerField(default=0)
    approved_results = models.JSONField(null=True)  # [failed, compared] of the shadow, in the last cutover's evidence
    changes = models.BigIntegerField(default=0)  # rises whenever its runs change, so a stale readiness can be told

    # Each change of settings, rules or versions begins a generation. History is then judged again, newest first.
    generation = models.IntegerField(default=0)
    judged_generation = models.IntegerField(default=0)
    rejudge_position = models.JSONField(null=True)
    rejudge_done = models.BigIntegerField(default=0)
    rejudge_total = models.BigIntegerField(default=0)
    rejudge_derives = models.BooleanField(default=False)
    rejudge_names = models.JSONField(null=True)  # if only rules have changed: the fields and keys that they name

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "ref"], name="automation_by_ref")]

    @cached_property
    def settings(self) -> AutomationSettings:
        return resolved(self.project.defaults, self.overrides)

    @property
    def started_anew_ns(self) -> int:
        return started_anew_ns(self.evidence_restarted_ns, self.cutover_periods)

    @property
    def is_rejudging(self) -> bool:
        return self.judged_generation != self.generation


class ReportedVersion(models.Model):
    """A workflow and label that one side has reported, whether or not that version is recorded yet."""

    automation = models.ForeignKey(Automation, models.PROTECT, related_name="reported_versions", db_index=False)
    side = models.TextField()
    workflow = RefField()
    label = RefField()  # may be empty
    run_count = models.BigIntegerField(default=0)
    pruned_first_ns = models.BigIntegerField(null=True)  # the time of its first run, once that run is pruned

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["automation", "workflow", "label", "side"], name="reported_version_once")
        ]


class Rule(models.Model):
    project = models.ForeignKey(Project, models.PROTECT, related_name="rules")
    automation = models.ForeignKey(Automation, models.PROTECT, null=True, related_name="rules")  # null: all of them
    definition = models.JSONField()  # a ComparisonRule
    reason = models.TextField()
    author = models.TextField()
    created_ns = models.BigIntegerField(default=time.time_ns)

    @cached_property
    def rule(self) -> ComparisonRule:
        return ComparisonRule.from_stored(self.definition)


class Waiver(models.Model):
    """Takes some runs out of coverage, for as long as they miss a side."""

    automation = models.ForeignKey(Automation, models.PROTECT, related_name="waivers")
    reason = models.TextField()
    author = models.TextField()
    created_ns = models.BigIntegerField(default=time.time_ns)


class Divergence(models.Model):
    """Mismatches with one cause. One whose `count` has fallen to 0 is kept for its history, and not listed."""

    class State(models.TextChoices):
        OPEN = "open"
        ACCEPTED = "accepted"
        FIXED = "fixed"

    OVERFLOW = -1  # the signature that causes share once an automation has too many
    LIMIT = 1000

    automation = models.ForeignKey(Automation, models.PROTECT, related_name="divergences", db_index=False)
    signature = models.BigIntegerField()
    cause = models.JSONField()  # [{"field", "key"}], with "current" and "shadow" for a status or category
    count = models.BigIntegerField(default=0)
    state = models.TextField(default=State.OPEN)
    opened_ns = models.BigIntegerField(default=time.time_ns)  # when pilot first saw it, or saw it again
    recurrences = models.IntegerField(default=0)

    last_joined_ns = models.BigIntegerField(default=0)  # the greatest `joined_ns` of its runs

    # `state` is the last decision for as long as that covers every mismatch, and open otherwise.
    decision = models.TextField(default="")
    reason = models.TextField(default="")
    decided_by = models.TextField(default="")
    decided_ns = models.BigIntegerField(null=True)  # a fix covers the runs from before this, and those here by then
    fix_keys = models.JSONField(default=list)  # [field, key]: the steps and fields that a run must have to try the fix
    tried_by_run = models.BigIntegerField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["automation", "signature"], name="divergence_by_signature")]
