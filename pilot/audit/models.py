"""The audit log. Its tables and migrations have the label `access`, under which they were released."""

from typing import Any

from django.db import models
from pydantic_core import from_json

from pilot.storage.fields import RefField


class AuditHead(models.Model):
    """The one row under which the chain grows. It is what shows that the last entries were not removed."""

    count = models.BigIntegerField(default=0)
    sha256 = models.CharField(max_length=64, default="0" * 64)

    class Meta:
        app_label = "access"


class AuditEntry(models.Model):
    id = models.BigIntegerField(primary_key=True)  # its place in the chain, from 1
    time_ns = models.BigIntegerField()
    actor = models.TextField()
    action = models.TextField()
    project_ref = RefField()  # empty for users and tokens
    automation_ref = RefField()
    subject = models.TextField()
    details_json = models.TextField()  # text, because jsonb would reorder what was hashed
    sha256 = models.CharField(max_length=64)

    class Meta:
        app_label = "access"
        indexes = [models.Index(fields=["project_ref", "id"], name="audit_by_project")]

    @property
    def details(self) -> dict[str, Any]:
        details: dict[str, Any] = from_json(self.details_json)
        return details
