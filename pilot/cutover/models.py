import time
from functools import cached_property
from typing import Any

from django.db import models
from pydantic_core import from_json

from pilot.core.times import DAY
from pilot.runs.models import Automation


class Decision(models.Model):
    """It changes once, under its automation's lock, when it leaves `proposed`. A rollback is approved as it is made."""

    class Action(models.TextChoices):
        CUT_OVER = "cut_over"
        ROLL_BACK = "roll_back"

    class State(models.TextChoices):
        PROPOSED = "proposed"
        APPROVED = "approved"
        DECLINED = "declined"
        WITHDRAWN = "withdrawn"

    automation = models.ForeignKey(Automation, models.PROTECT, related_name="decisions")
    action = models.TextField()
    state = models.TextField(default=State.PROPOSED)
    override = models.JSONField(default=list)  # check names
    reason = models.TextField()
    proposed_by = models.TextField()
    proposed_ns = models.BigIntegerField(default=time.time_ns)

    decided_by = models.TextField(default="")
    decided_ns = models.BigIntegerField(null=True)
    decision_reason = models.TextField(default="")
    self_approved = models.BooleanField(default=False)
    audit_count = models.BigIntegerField(default=0)  # the length of the audit log that its evidence took in
    evidence_json = models.TextField(default="")  # text, because these very bytes are what was hashed
    evidence_sha256 = models.TextField(default="")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["automation"], condition=models.Q(state="proposed"), name="one_proposal")
        ]

    @cached_property
    def evidence(self) -> dict[str, Any] | None:
        evidence: dict[str, Any] | None = from_json(self.evidence_json or "null")
        return evidence


class LastReadiness(models.Model):
    """For lists, metrics and the webhook. A gate or a decision never reads it: those judge afresh."""

    automation = models.OneToOneField(Automation, models.CASCADE, primary_key=True, related_name="last_readiness")
    verdict = models.TextField()
    unmet = models.JSONField()  # check names
    summary = models.TextField()
    next_step = models.TextField(default="")
    ready_on = models.DateField(null=True)
    as_of_ns = models.BigIntegerField()
    fingerprint = models.BigIntegerField()  # of what it was judged on, the clock aside
    changes = models.BigIntegerField(default=0)  # the automation's own, by then
    holds_until_ns = models.BigIntegerField(default=0)  # when time alone could change a check
    was_behind = models.BooleanField(default=False)  # a source of the automation was


class Announcement(models.Model):
    """What the webhook last said of one thing. Whatever differs from this is news."""

    kind = models.TextField()
    subject_id = models.BigIntegerField()
    mark = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["kind", "subject_id"], name="announcement_once")]


class WebhookOutbox(models.Model):
    """One row, with the one message that is on its way. News gathers behind it, however long the receiver is down."""

    body = models.TextField(default="")
    written_ns = models.BigIntegerField(default=0)
    due_ns = models.BigIntegerField(default=0)  # a worker takes its turn by moving this
    failures = models.IntegerField(default=0)
    last_outcome = models.TextField(default="")  # a status code, or the kind of fault
    delivered_ns = models.BigIntegerField(null=True)
    dropped = models.IntegerField(default=0)  # messages, ever
    dropped_ns = models.BigIntegerField(null=True)
    dropped_outcome = models.TextField(default="")

    @property
    def has_dropped_lately(self) -> bool:
        """Later deliveries do not bring back the news that was lost, so it stays in view for a week."""
        return self.dropped_ns is not None and time.time_ns() - self.dropped_ns < 7 * DAY
