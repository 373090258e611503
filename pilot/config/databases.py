"""The settings of each of the two back ends, for Django and for the durable engine alike."""

import sqlite3
from typing import Any

import dj_database_url

from pilot.config.home import DATABASE_FILE
from pilot.config.options import Options
from pilot.core.errors import RefusedError

_OLDEST_SQLITE = (3, 35)  # the first with RETURNING


def database_settings(options: Options) -> dict[str, Any]:
    return _postgresql(options) if options.database_url else _sqlite(options)


def require_recent_sqlite() -> None:
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        found, needed = (".".join(map(str, version)) for version in (sqlite3.sqlite_version_info, _OLDEST_SQLITE))
        fix = "use a newer Python build, or set PILOT_DATABASE_URL to PostgreSQL"
        raise RefusedError("old_sqlite", f"this Python has SQLite {found}, and pilot needs {needed} or later; {fix}")


def read_postgresql_url(url: str, name: str) -> dict[str, Any]:
    """In Django's keys. Libraries differ on sockets and percent signs, so this is the only reader of such a URL."""
    try:
        return dict(dj_database_url.parse(url, conn_max_age=600, conn_health_checks=True))
    except ValueError:
        message = "is not a valid URL; percent-encode any special characters in the password"
        raise RefusedError("invalid_setting", message, name) from None


def _sqlite(options: Options) -> dict[str, Any]:
    require_recent_sqlite()
    return {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": options.home / DATABASE_FILE,
        "CONN_MAX_AGE": None,
        "OPTIONS": {
            # A deferred transaction that starts to write fails at once when another has written, whatever the timeout.
            "transaction_mode": "IMMEDIATE",
            "timeout": options.lock_timeout_seconds,
            # Each thread has a connection, with its own caches. The system caches the file once, for all of them.
            "cached_statements": 48,
            "init_command": "PRAGMA synchronous=FULL; PRAGMA cache_size=-3000; PRAGMA journal_size_limit=67108864",
        },
    }


def _postgresql(options: Options) -> dict[str, Any]:
    database = read_postgresql_url(options.database_url, "PILOT_DATABASE_URL")
    given: Any = database.get("OPTIONS", {})
    # Every query here is short. Compiling one, on a high estimate, takes far longer than running it.
    ours = f"-c lock_timeout={round(options.lock_timeout_seconds * 1000)} -c jit=off"
    database["OPTIONS"] = {
        "connect_timeout": 5,
        "prepare_threshold": 2,
        **given,
        "options": f"{ours} {given.get('options', '')}",
    }
    return database
