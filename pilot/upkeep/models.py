from django.db import models


class WriteProbe(models.Model):
    """One row, which the health check writes to learn whether the database takes writes."""

    time_ns = models.BigIntegerField()
