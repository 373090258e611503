"""Describes an unexpected exception by its type and place. Its text may hold submitted values, so it is left out."""

import errno
import traceback
from enum import Enum
from pathlib import Path

# By name, so that a command with no database need not import any of them.
_DRIVERS = ("django.db", "psycopg", "sqlite3", "sqlalchemy")
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Cause(Enum):
    """Why data cannot be read or stored, in words that name the fix."""

    FULL = "the disk is full; free some space, or raise its quota"
    DISK_ERROR = "the disk is full or failing; free some space, raise its quota, or check the disk"
    READ_ONLY = "the database is read-only; give this user PILOT_HOME and its files, or use PostgreSQL's primary"
    LOCKED = "the database is locked by another program; end that program's transaction, and try again"
    DAMAGED = "the database in PILOT_HOME is damaged; move the folder aside and run `pilot restore`"
    UNREACHABLE = "PostgreSQL cannot be reached; start it, or check the host and port in PILOT_DATABASE_URL"
    CREDENTIALS = "PostgreSQL refused the sign-in; check the user and password in PILOT_DATABASE_URL, and pg_hba.conf"
    NO_DATABASE = "the database that PILOT_DATABASE_URL names does not exist; create it with `createdb`"
    NO_FREE_CONNECTION = "PostgreSQL has no free connection; raise max_connections, or lower PILOT_WEB_PROCESSES"
    RIGHTS = "the user in PILOT_DATABASE_URL lacks rights; make it the owner of the database"
    OPTION = "PILOT_DATABASE_URL has an option that PostgreSQL does not know; check what follows the ?"
    POOLER = "a pooler such as PgBouncer refused the start-up options; point PILOT_DATABASE_URL at PostgreSQL itself"
    TLS = "TLS to PostgreSQL failed; check sslmode and the certificates that PILOT_DATABASE_URL names"


# A phrase of the driver's message. The first that matches counts, so "connection", which many have, comes late.
_PHRASES = {
    **dict.fromkeys(("authentication failed", "no password supplied", "pg_hba.conf"), Cause.CREDENTIALS),
    'fatal:  role "': Cause.CREDENTIALS,
    'fatal:  database "': Cause.NO_DATABASE,
    "unsupported startup parameter": Cause.POOLER,
    **dict.fromkeys(("disk is full", "no space", "disk quota", "disk space", "file too large"), Cause.FULL),
    **dict.fromkeys(("readonly", "read-only", "unable to open"), Cause.READ_ONLY),
    "too many": Cause.NO_FREE_CONNECTION,
    "permission denied for": Cause.RIGHTS,
    "connection option": Cause.OPTION,
    "ssl": Cause.TLS,
    **dict.fromkeys(("resolve host", "connection"), Cause.UNREACHABLE),
    **dict.fromkeys(("not a database", "malformed"), Cause.DAMAGED),
    "disk": Cause.DISK_ERROR,  # SQLite's word for a quota too
    **dict.fromkeys(("locked", "lock timeout"), Cause.LOCKED),
}


def locate(fault: BaseException) -> list[str]:
    """The stack as `package/module.py:line in function`, outermost first."""
    return [
        f"{'/'.join(Path(frame.filename).parts[-2:])}:{frame.lineno} in {frame.name}"
        for frame in traceback.extract_tb(fault.__traceback__)
    ]


def cause_of(fault: BaseException) -> Cause | None:
    """None unless the database or the disk is at fault in a way that an operator can mend."""
    if isinstance(fault, OSError) and fault.errno in _NO_ROOM:
        return Cause.FULL
    kind = type(fault)
    if not kind.__module__.startswith(_DRIVERS) or kind.__name__ in ("IntegrityError", "DataError"):
        return None  # the last two are about a value, which they quote
    text = str(fault).lower()
    return next((cause for phrase, cause in _PHRASES.items() if phrase in text), None)


def database_advice(fault: BaseException) -> str | None:
    """The cause and the fix in our own words."""
    return cause.value if (cause := cause_of(fault)) else None


def explain(fault: BaseException) -> str:
    """One line for a terminal."""
    return database_advice(fault) or f"unexpected {type(fault).__name__} at {' < '.join(locate(fault)[:-5:-1])}"
