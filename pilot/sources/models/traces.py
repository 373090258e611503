from django.db import models
from django.db.models import Q


class StoredSpan(models.Model):
    """What pilot read of a run's or a step's span. It stays, since a later span may belong to the same report."""

    trace_id = models.TextField()
    digest = models.BigIntegerField()
    kind = models.TextField()
    run_name = models.BigIntegerField(null=True)  # a digest of the project, side and run id, if it has all three
    span_json = models.TextField()
    sender = models.TextField()
    received_ns = models.BigIntegerField()
    report_digest = models.BigIntegerField(null=True)  # of a run: the report that it last came to
    # Of the run that it is, or belongs to. A step has no such time while it waits.
    project_ref = models.TextField()
    run_end_ns = models.BigIntegerField(null=True)

    class Meta:
        db_table = "sources_span"
        constraints = [models.UniqueConstraint(fields=["trace_id", "digest"], name="span_once")]
        indexes = [
            models.Index(fields=["run_name", "kind"], name="span_by_run_name", condition=Q(run_name__isnull=False)),
            models.Index(fields=["run_end_ns"], name="span_by_run_end", condition=Q(run_end_ns__isnull=False)),
            models.Index(fields=["kind", "sender", "received_ns"], name="span_waiting", condition=Q(run_end_ns=None)),
        ]
