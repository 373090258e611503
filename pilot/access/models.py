import time

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models

from pilot.core.actor import Actor
from pilot.core.roles import CAPABILITIES
from pilot.storage.fields import RefField


class User(AbstractBaseUser):
    """A person or a service account. A name is all that is kept about either."""

    username = models.CharField(max_length=200, unique=True)
    role = models.TextField()
    projects = models.JSONField(default=list)  # refs; empty means every project
    is_service = models.BooleanField(default=False)
    is_active = models.BooleanField(default=True)
    deactivations = models.IntegerField(default=0)

    objects = BaseUserManager["User"]()
    USERNAME_FIELD = "username"

    def get_session_auth_hash(self) -> str:
        """A session ends when this changes: with the password, and at each deactivation."""
        return f"{super().get_session_auth_hash()}{self.deactivations or ''}"

    @property
    def actor(self) -> Actor:
        return Actor(self.username, CAPABILITIES[self.role], frozenset(self.projects) or None, self.pk)


class Token(models.Model):
    """Only a hash of the secret is kept. A token can do no more than its owner."""

    prefix = models.CharField(max_length=12, unique=True)
    sha256 = models.CharField(max_length=64)
    owner = models.ForeignKey(User, models.PROTECT, related_name="tokens")
    role = models.TextField()
    projects = models.JSONField(default=list)
    created_ns = models.BigIntegerField(default=time.time_ns)
    revoked_ns = models.BigIntegerField(null=True)
    label = models.TextField(default="")
    last_used_ns = models.BigIntegerField(null=True)  # to the minute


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
