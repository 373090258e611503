import json
import time
from typing import Any

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models

from pilot.storage.fields import RefField


class User(AbstractBaseUser):
    """A person or a service account. A name is all that is kept about either."""

    username = models.CharField(max_length=200, unique=True)
    role = models.TextField()
    projects = models.JSONField(default=list)  # refs; empty means every project
    is_service = models.BooleanField(default=False)
    is_active = models.BooleanField(default=True)

    objects = BaseUserManager["User"]()
    USERNAME_FIELD = "username"


class Token(models.Model):
    """Only a hash of the secret is kept. A token can do no more than its owner."""

    prefix = models.CharField(max_length=12, unique=True)
    sha256 = models.CharField(max_length=64)
    owner = models.ForeignKey(User, models.PROTECT, related_name="tokens")
    role = models.TextField()
    projects = models.JSONField(default=list)
    created_ns = models.BigIntegerField(default=time.time_ns)
    revoked_ns = models.BigIntegerField(null=True)


class SetupCode(models.Model):
    """The hash of the one-time code that creates the first admin."""

    sha256 = models.CharField(max_length=64)


class LoginAttempt(models.Model):
    """A sign-in that has not succeeded. Names and addresses are kept as keyed hashes, and only for minutes."""

    address_hash = models.CharField(max_length=64, db_index=True)
    name_hash = models.CharField(max_length=64)
    time_ns = models.BigIntegerField()


class Project(models.Model):
    ref = RefField()
    failure_categories = models.JSONField(default=list)
    defaults = models.JSONField(default=dict)  # what its automations inherit: settings, and `policy`

    class Meta:
        constraints = [models.UniqueConstraint(fields=["ref"], name="project_by_ref")]


class AuditHead(models.Model):
    """The one row under which the chain grows. It is what shows that the last entries were not removed."""

    count = models.BigIntegerField(default=0)
    sha256 = models.CharField(max_length=64, default="0" * 64)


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
        indexes = [models.Index(fields=["project_ref", "id"], name="audit_by_project")]

    @property
    def details(self) -> dict[str, Any]:
        details: dict[str, Any] = json.loads(self.details_json)
        return details
