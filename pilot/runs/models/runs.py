"""A run and its reports. Times are nanoseconds since 1970. Only the batch writes these tables."""

from functools import cached_property
from typing import Any

from django.db import models
from django.db.models import Q
from pydantic_core import from_json

from pilot.access.models import Project
from pilot.core.comparison.anomalies import EventSummary
from pilot.core.comparison.differences import Difference
from pilot.core.comparison.judge import Report
from pilot.runs.models.automations import Automation, Divergence, ReportedVersion
from pilot.runs.models.measures import WAIVED
from pilot.storage.fields import RefField

# True of every run. Only a query that says it can use the index of time alone. PostgreSQL would otherwise walk that
# index for one automation or version too, past every later run of the others.
IN_ANY_AUTOMATION = ~Q(ref="")


def _by_time(field: str, condition: Q | None = None) -> models.Index:
    return models.Index(fields=[field, "time_ns"], name=f"run_by_{field}", condition=condition)


class Run(models.Model):
    automation = models.ForeignKey(Automation, models.PROTECT, related_name="runs", db_index=False)
    ref = RefField()
    verdict = models.TextField()
    time_ns = models.BigIntegerField()  # its shadow's; else its current side's; else its latest event's
    first_ns = models.BigIntegerField(null=True)  # its earliest report, or when a side last began again
    deadline_ns = models.BigIntegerField(null=True)  # when the clock alone will change it

    current_ns = models.BigIntegerField(null=True)
    current_digest = models.BigIntegerField(null=True)
    current_status = models.TextField()
    current_duration_ms = models.FloatField(null=True)
    current_version = models.ForeignKey(ReportedVersion, models.PROTECT, null=True, related_name="+", db_index=False)
    shadow_ns = models.BigIntegerField(null=True)
    shadow_digest = models.BigIntegerField(null=True)
    shadow_status = models.TextField()
    shadow_duration_ms = models.FloatField(null=True)
    shadow_version = models.ForeignKey(ReportedVersion, models.PROTECT, null=True, related_name="+", db_index=False)
    shadow_origin = models.TextField()
    input_ref = RefField(null=True)

    differences_json = models.TextField()  # a list of Difference rows, or empty
    divergence = models.ForeignKey(Divergence, models.PROTECT, null=True, related_name="runs", db_index=False)
    status_only = models.BooleanField()
    joined_ns = models.BigIntegerField(null=True)  # when it joined its divergence, with these results

    has_earlier_results = models.BooleanField(null=True)  # than those that it is judged by; true or null
    scheme = models.SmallIntegerField(null=True)  # under which it is counted; under any but SCHEME, it is not
    measures = models.IntegerField(null=True)
    output_hash = models.IntegerField(null=True)
    marks_json = models.TextField(null=True)  # the marks that follow from more than its row and its judged reports
    rates_json = models.TextField(null=True)  # a list of CountedPair rows
    tags_json = models.TextField(null=True)
    segment_ids = models.TextField(null=True)  # separated by spaces
    waiver_id = models.BigIntegerField(null=True)

    first_event_ns = models.BigIntegerField(null=True)
    last_event_ns = models.BigIntegerField(null=True)
    open_claim_ns = models.BigIntegerField(null=True)  # the earliest claim that has no report
    anomaly_kinds = models.TextField()  # separated by spaces
    condensed_events_json = models.TextField(null=True)  # of a long run: EventSummary rows that stand for all

    class Meta:
        constraints = [models.UniqueConstraint(fields=["ref", "automation"], name="run_by_ref")]
        indexes = [
            models.Index(fields=["time_ns"], name="run_by_time", condition=IN_ANY_AUTOMATION),
            models.Index(fields=["automation", "verdict", "time_ns"], name="run_by_automation_verdict"),
            models.Index(fields=["deadline_ns"], name="run_by_deadline", condition=Q(deadline_ns__isnull=False)),
            _by_time("automation"),
            _by_time("verdict"),
            _by_time("current_version", Q(current_version__isnull=False)),
            _by_time("shadow_version", Q(shadow_version__isnull=False)),
            _by_time("divergence", Q(divergence__isnull=False)),
            _by_time("input_ref", Q(input_ref__isnull=False)),
        ]

    @cached_property
    def tags(self) -> dict[str, str]:
        tags: dict[str, str] = from_json(self.tags_json or "{}")
        return tags

    @property
    def is_waived(self) -> bool:
        return bool((self.measures or 0) & WAIVED)

    @cached_property
    def differences(self) -> list[Difference]:
        return decode_differences(self.differences_json)


def decode_differences(text: str) -> list[Difference]:
    return [Difference(*row) for row in from_json(text)] if text else []


def decode_events(text: str | None) -> list[EventSummary]:
    return [EventSummary(*row) for row in from_json(text)] if text else []


class _Report(models.Model):
    digest = models.BigIntegerField()  # of the record as it was sent, before defaults
    observed_ns = models.BigIntegerField()
    document_json = models.TextField()  # text, because jsonb would respell its numbers

    class Meta:
        abstract = True

    @cached_property
    def document(self) -> dict[str, Any]:
        """The record as it was sent, with defaults left out."""
        document: dict[str, Any] = from_json(self.document_json)
        return document


class StoredObservation(_Report):
    run = models.ForeignKey(Run, models.CASCADE, related_name="observations", db_index=False)
    side = models.TextField()
    origin = models.TextField()
    revision = models.BigIntegerField()
    received_ns = models.BigIntegerField(null=True)  # null: unknown, and taken to be `observed_ns`
    only_imported = models.BooleanField(null=True)  # it goes when its last import is withdrawn

    class Meta:
        db_table = "runs_observation"
        constraints = [models.UniqueConstraint(fields=["run", "digest"], name="observation_once")]

    @property
    def report(self) -> Report:
        return Report(self.document, self.observed_ns, self.digest, self.origin, self.revision)


class StoredEvent(_Report):
    project = models.ForeignKey(Project, models.PROTECT, related_name="+", db_index=False)
    run = models.ForeignKey(Run, models.CASCADE, null=True, related_name="events", db_index=False)
    boundary = models.TextField()
    attempt_count = models.IntegerField()
    claim_id = models.TextField()
    side = models.TextField(null=True)  # null: the current side

    class Meta:
        db_table = "runs_event"
        indexes = [models.Index(fields=["run", "side", "observed_ns"], name="event_by_time")]
        constraints = [
            models.UniqueConstraint(fields=["run", "digest"], name="event_once"),
            models.UniqueConstraint(fields=["project", "digest"], condition=Q(run=None), name="project_event_once"),
        ]


class StoredComparison(_Report):
    """Fields from a ShadowComparisonWriter. `observed_ns` is the time of receipt."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="comparisons", db_index=False)

    class Meta:
        db_table = "runs_comparison"
        constraints = [models.UniqueConstraint(fields=["run", "digest"], name="comparison_once")]

    @property
    def field_pairs(self) -> list[tuple[str, str]]:
        # A template cannot ask for `.items` itself: a field may have that name.
        return list(self.document.get("fields", {}).items())


class Acceptance(models.Model):
    """An approver has accepted this result of the shadow, with this cause."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="+", db_index=False)
    divergence_id = models.BigIntegerField()
    shadow_digest = models.BigIntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["run", "divergence_id", "shadow_digest"], name="acceptance_once")
        ]
