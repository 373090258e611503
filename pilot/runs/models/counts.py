"""Counts that are kept as reports arrive, so that no page has to count runs."""

from enum import IntEnum

from django.db import models

from pilot.runs.models.automations import Automation, ReportedVersion
from pilot.runs.models.measures import Measure
from pilot.runs.models.runs import Run
from pilot.storage.fields import RefField


class MarkKind(IntEnum):
    """What a RunMark marks, and what its `ref` and `key` then hold."""

    FLAG = 2  # ref: the automation; key: a measure's column
    RULE = 6  # ref: the rule
    STEP_BLOCKED = 8  # as for the next three, ref: the reported version; key: the StepId
    STEP_FAILED = 9
    STEP_SKIPPED = 10
    STEP_FIRST_FAILURE = 11
    UNLISTED_STATUS = 12  # ref: the automation; key: the status
    RERUN = 13  # a clean run that hides an earlier result. Ref: the automation; key: that result's label
    REPLACED = 14  # likewise, but any run whose shadow now has another label
    INPUT = 15  # ref: the automation; key: an input ref that the run names besides that of its row
    FAILED_ON_CURRENT = 16  # as for the next three, ref: the shadow's version; key: a StepId, or empty for the run
    FAILED_ON_SHADOW = 17
    FAILED_ON_BOTH = 18
    LEFT_OUT = 19
    STEP_RETRIED = 20  # ref: the reported version; key: the StepId
    TAG = 21  # ref: the automation; key: KEY:VALUE, or KEY: for the group of further values
    WAIVED = 22  # ref: the automation; key: the waiver's id
    UNCONFIRMED = 23  # a refusal followed a result. Ref: the automation; key: the side; `earlier_ns`: the refusal's


class Span(IntEnum):
    HOUR = 1
    DAY = 2
    ALL = 3


class ByTimeAndVersion(models.Model):
    automation = models.ForeignKey(Automation, models.CASCADE, related_name="+", db_index=False)
    span = models.SmallIntegerField()
    bucket = models.IntegerField()  # hours or days since 1970; 0 for all time
    version = models.BigIntegerField()  # the shadow's ReportedVersion, NO_VERSION or UNDATED_VERSION

    class Meta:
        abstract = True


BUCKET_KEY = ("automation_id", "span", "bucket", "version")


def once(name: str, *more: str) -> list[models.BaseConstraint]:
    return [models.UniqueConstraint(fields=["automation", "span", "bucket", "version", *more], name=name)]


class RunCount(ByTimeAndVersion):
    """It has a column for each Measure. For all time, the versions are taken together under NO_VERSION."""

    # Of the runs' output hashes. All are equal exactly if the count times the second is the square of the first.
    output_sum = models.BigIntegerField()
    output_squares = models.BigIntegerField()
    # Of an hour's compared runs. After a backfill, these are far from that hour.
    oldest_current_ns = models.BigIntegerField(null=True)
    newest_current_ns = models.BigIntegerField(null=True)

    class Meta:
        constraints = once("run_count_once")


for _measure in Measure:
    RunCount.add_to_class(_measure.column, models.BigIntegerField())


class DivergenceCount(ByTimeAndVersion):
    divergence_id = models.BigIntegerField()
    excused = models.BigIntegerField()
    mismatch = models.BigIntegerField()

    class Meta:
        constraints = once("divergence_count_once", "divergence_id")


class DurationCount(ByTimeAndVersion):
    """Of compared runs that have a duration on both sides."""

    bin = models.IntegerField()
    current = models.BigIntegerField()
    shadow = models.BigIntegerField()

    class Meta:
        constraints = once("duration_count_once", "bin")


class StepOkCount(ByTimeAndVersion):
    """Compared shadows in which a step ended ok."""

    step_id = RefField()
    n = models.BigIntegerField()

    class Meta:
        constraints = once("step_ok_count_once", "step_id")


class RuleCount(ByTimeAndVersion):
    """The runs in which a rule excuses a difference. For all time, the versions are taken together."""

    rule_id = models.BigIntegerField()
    excused = models.BigIntegerField()
    mismatch = models.BigIntegerField()

    class Meta:
        constraints = once("rule_count_once", "rule_id")


class RateCount(models.Model):
    """Of CountedPairs, for the whole run or one step. Its columns are those of FailureCounts."""

    KEY = ("automation_id", "since_ns", "is_first", "version", "step_id")
    COUNTS = ("pairs", "only_current", "only_shadow", "both_failed", "left_out", "added")

    automation = models.ForeignKey(Automation, models.CASCADE, related_name="+", db_index=False)
    since_ns = models.BigIntegerField()
    is_first = models.SmallIntegerField()
    version = models.BigIntegerField()
    step_id = RefField()  # empty for the whole run
    pairs = models.BigIntegerField()
    only_current = models.BigIntegerField()
    only_shadow = models.BigIntegerField()
    both_failed = models.BigIntegerField()
    left_out = models.BigIntegerField()
    added = models.BigIntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["automation", "since_ns", "version", "is_first", "step_id"], name="rate_count_once"
            )
        ]


class StepTally(models.Model):
    """By raw StepId; renames resolve on reading. Each run's last result for a step counts once."""

    FIRST_FAILURE = "first_failure"
    RETRIED = "retried"
    DURATION = "duration"

    version = models.ForeignKey(ReportedVersion, models.PROTECT, related_name="step_tallies", db_index=False)
    step_id = RefField()
    metric = models.TextField()  # a step's status, or one of the three above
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
    time_ns = models.BigIntegerField()  # the run's
    earlier_ns = models.BigIntegerField(null=True)  # of the result that was replaced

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
