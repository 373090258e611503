"""Counts that are kept as reports arrive, so that no page has to count runs."""

from enum import IntEnum

from django.db import models

from pilot.runs.models.automations import Automation, ReportedVersion
from pilot.runs.models.runs import Run
from pilot.storage.fields import RefField


class Kind(IntEnum):
    """What a Tally counts or a RunMark marks, and what its `ref` and `key` then hold."""

    VERDICT = 1  # key: the verdict
    FLAG = 2  # key: see pilot.runs.counts.contributions
    DIVERGENCE = 3  # ref: the divergence; key: the verdict
    DURATION = 4  # of compared runs that have both; ref: the bin; key: the side
    STEP_OK = 5  # in compared shadows; ref: the reported version; key: the StepId
    RULE = 6  # ref: the rule; key: the verdict. For all time only
    VERSION = 7  # ref: the reported version. For all time only
    STEP_BLOCKED = 8  # marks only, as are the next three; ref: the reported version; key: the StepId
    STEP_FAILED = 9
    STEP_SKIPPED = 10
    STEP_FIRST_FAILURE = 11


class Span(IntEnum):
    HOUR = 1
    DAY = 2
    ALL = 3


class Tally(models.Model):
    automation = models.ForeignKey(Automation, models.PROTECT, related_name="+", db_index=False)
    kind = models.SmallIntegerField()
    span = models.SmallIntegerField()
    bucket = models.IntegerField()  # hours or days since 1970; 0 for all time
    ref = models.BigIntegerField()
    key = RefField()
    n = models.BigIntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["automation", "kind", "span", "bucket", "ref", "key"], name="tally_once")
        ]


class StepTally(models.Model):
    """By raw StepId; renames resolve on reading. Each run's last result for a step counts once."""

    FIRST_FAILURE = "first_failure"
    DURATION = "duration"

    version = models.ForeignKey(ReportedVersion, models.PROTECT, related_name="step_tallies", db_index=False)
    step_id = RefField()
    metric = models.TextField()  # a step's status, or one of the two above
    bin = models.IntegerField()  # for a duration; otherwise 0
    n = models.BigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["version", "step_id", "metric", "bin"], name="step_tally_once")]


class RunMark(models.Model):
    """Lists the few runs that have something uncommon, in time order, so that a filter need not scan for them."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="marks")
    automation = models.ForeignKey(Automation, models.PROTECT, related_name="+", db_index=False)
    kind = models.SmallIntegerField()
    ref = models.BigIntegerField()
    key = RefField()
    time_ns = models.BigIntegerField()

    class Meta:
        indexes = [models.Index(fields=["kind", "ref", "key", "time_ns", "run"], name="mark_by_time")]


class ReportCount(models.Model):
    """What became of the records that a sender posted on one day. A refused record itself is never kept."""

    ACCEPTED = "accepted"
    DUPLICATE = "duplicate"
    TAKEN = (ACCEPTED, DUPLICATE)

    day = models.IntegerField()
    sender = models.TextField()
    token_prefix = models.TextField()
    project_ref = RefField()  # of a refusal, if the project is known and the sender's own
    kind = models.TextField()  # events, observations or comparisons
    outcome = models.TextField()  # one of the two above, or the rule that refused it
    n = models.BigIntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["day", "sender", "token_prefix", "project_ref", "kind", "outcome"], name="report_count_once"
            )
        ]
