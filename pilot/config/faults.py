"""Describes an unexpected exception by its type and place. Its text may hold submitted values, so it is left out."""

import traceback
from pathlib import Path

# By name, so that a command with no database need not import any of them.
_DRIVERS = ("django.db", "psycopg", "sqlite3", "sqlalchemy")
_CREDENTIALS = "PostgreSQL refused the sign-in; check the user and password in PILOT_DATABASE_URL, and pg_hba.conf"
_DAMAGED = "the database in PILOT_HOME is damaged; move the folder aside and run `pilot restore`"
_FULL = "the database cannot be written; free some disk space, or check the disk"
_LOCKED = "the database is locked by another program; end that program's transaction, and try again"
_UNWRITABLE = "the database is read-only; give this user PILOT_HOME and its files, or use PostgreSQL's primary"
_UNREACHABLE = "PostgreSQL cannot be reached; start it, or check the host and port in PILOT_DATABASE_URL"
# A phrase of the driver's message, and what we say in its place. The first that matches counts.
_ADVICE = {
    "authentication failed": _CREDENTIALS,
    "no password supplied": _CREDENTIALS,
    "pg_hba.conf": _CREDENTIALS,
    'fatal:  role "': _CREDENTIALS,
    'fatal:  database "': "the database that PILOT_DATABASE_URL names does not exist; create it with `createdb`",
    "too many": "PostgreSQL has no free connection; raise max_connections, or lower PILOT_WEB_PROCESSES",
    "permission denied for": "the user in PILOT_DATABASE_URL lacks rights; make it the owner of the database",
    "connection option": "PILOT_DATABASE_URL has an option that PostgreSQL does not know; check what follows the ?",
    "ssl": "TLS to PostgreSQL failed; check sslmode and the certificates that PILOT_DATABASE_URL names",
    "resolve host": _UNREACHABLE,
    "connection": _UNREACHABLE,
    "not a database": _DAMAGED,
    "malformed": _DAMAGED,
    "disk": _FULL,
    "no space": _FULL,
    "locked": _LOCKED,
    "lock timeout": _LOCKED,
    "readonly": _UNWRITABLE,
    "read-only": _UNWRITABLE,
    "unable to open": _UNWRITABLE,
}


def locate(fault: BaseException) -> list[str]:
    """The stack as `package/module.py:line in function`, outermost first."""
    return [
        f"{'/'.join(Path(frame.filename).parts[-2:])}:{frame.lineno} in {frame.name}"
        for frame in traceback.extract_tb(fault.__traceback__)
    ]


def database_advice(fault: BaseException) -> str | None:
    """The cause and the fix in our own words, if the database is at fault in a way that an operator can mend."""
    kind = type(fault)
    if not kind.__module__.startswith(_DRIVERS) or kind.__name__ in ("IntegrityError", "DataError"):
        return None  # the last two are about a value, which they quote
    text = str(fault).lower()
    return next((advice for phrase, advice in _ADVICE.items() if phrase in text), None)


def explain(fault: BaseException) -> str:
    """One line for a terminal."""
    return database_advice(fault) or f"unexpected {type(fault).__name__} at {' < '.join(locate(fault)[:-5:-1])}"
