from django.db import models


class Job(models.Model):
    """Work that is owed. The row is written in the transaction that causes it, and deleted when it is done."""

    name = models.TextField()
    key = models.TextField(null=True)
    payload = models.JSONField()
    due_ns = models.BigIntegerField(db_index=True)
    leased_until_ns = models.BigIntegerField(default=0)
    failures = models.IntegerField(default=0)
    # Counts the times that this key was enqueued, so that a request made while the job runs is not lost.
    revision = models.IntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["name", "key"], name="job_once")]


class Worker(models.Model):
    """A worker's heartbeat. Its name is random: a host name would say more than is needed."""

    name = models.TextField(unique=True)
    started_ns = models.BigIntegerField()
    seen_ns = models.BigIntegerField()
    stopped = models.BooleanField(default=False)
