"""A new name is unique whatever its letter case. 1.0.0 allowed both `otto` and `Otto`, so no index can say that."""

from collections.abc import Sequence

from django.db import connection

from pilot.access.models import User
from pilot.access.selectors import user_named
from pilot.core.errors import ConflictError
from pilot.core.roles import Role
from pilot.storage import bulk

_NAMES_LOCK = int.from_bytes(b"names")


def lock_names() -> None:
    """Until the write transaction ends. It comes before every other lock. SQLite has one writer anyway."""
    if connection.vendor == "postgresql":
        bulk.execute("SELECT pg_advisory_xact_lock(%s)", _NAMES_LOCK)


def require_free_name(name: str, field: str) -> None:
    lock_names()
    if user_named(name):
        raise ConflictError("name_taken", "belongs to another user or service account, in this or another case", field)


def ensure_service_account(name: str, role: Role, projects: Sequence[str] = ()) -> tuple[User, bool]:
    """Inside a write transaction: the user of that name, locked, and whether it had to be made."""
    lock_names()
    if found := user_named(name):
        return User.objects.select_for_update().get(pk=found.pk), False
    return User.objects.create(username=name, role=role, projects=list(projects), is_service=True, password="!"), True
