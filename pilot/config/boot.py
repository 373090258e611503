"""Sets Django up and brings the database up to date, so that any command works on first use."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import django
from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder

from pilot.config import home, running
from pilot.config.logs import capture_stray_output
from pilot.core.errors import RefusedError

_MIGRATION_LOCK = int.from_bytes(b"pilot")
_KEYING_FROM_THE_START = ("serve", "pull")


class NoHomeError(RefusedError):
    """Nothing is stored where the settings point, so a check of it would prove nothing."""


def boot(*, migrate: bool = True, create: bool = True) -> None:
    """A command that only checks passes `create=False`: a mistyped home must not become a new, empty one."""
    if not settings.configured:
        os.environ["DJANGO_SETTINGS_MODULE"] = "pilot.config.settings"  # not another project's, left in the shell
        home.may_create.set(create)
        django.setup()
        capture_stray_output()
    if migrate and not create:
        _require_data()
    if migrate and _is_behind():
        with _alone():
            check_upgrade()
            if connection.vendor == "sqlite":
                with connection.cursor() as cursor:
                    cursor.execute("PRAGMA journal_mode=WAL")
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
    if running.get() in _KEYING_FROM_THE_START:
        from pilot.config.secret_key import require_the_databases_key

        require_the_databases_key()


def check_upgrade() -> None:
    """Before the first migration, so that a refusal leaves the database as it was."""
    from pilot.config.secret_key import require_a_key_to_upgrade_with

    if MigrationRecorder(connection).has_table() and _is_behind():
        require_a_key_to_upgrade_with(is_server=running.get() == "serve")


def _require_data() -> None:
    is_sqlite = connection.vendor == "sqlite"
    # Connecting would create SQLite's file.
    is_missing = is_sqlite and not Path(connection.settings_dict["NAME"]).exists()
    if is_missing or not MigrationRecorder(connection).has_table():
        message = "holds no data of pilot's; check that it is the one that `pilot serve` uses"
        raise NoHomeError("no_home", message, "PILOT_HOME" if is_sqlite else "PILOT_DATABASE_URL")


def _is_behind() -> bool:
    loader = MigrationExecutor(connection).loader
    applied, known = set(loader.applied_migrations), set(loader.disk_migrations)
    if any(app in loader.migrated_apps for app, _ in applied - known):
        raise RefusedError("newer_database", "the database was written by a newer pilot; upgrade this installation")
    return bool(known - applied)


@contextmanager
def _alone() -> Iterator[None]:
    """Several commands or servers may start on a new database at once."""
    if connection.vendor == "sqlite":
        with home.locked(settings.PILOT.home):
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SET lock_timeout = 0")
        cursor.execute("SELECT pg_advisory_lock(%s)", [_MIGRATION_LOCK])
    try:
        yield
    finally:
        connection.close()  # which releases the lock
