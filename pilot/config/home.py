"""PILOT_HOME: the folder that holds the SQLite files and the secret key, for its owner alone."""

import fcntl
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from pilot.core.errors import RefusedError

DATABASE_FILE = "pilot.sqlite3"
ENGINE_FILE = "engine.sqlite3"
SECRET_KEY_FILE = "secret-key"

may_create = ContextVar("may_create", default=True)
"""False while Django reads its settings for a command that only checks."""


@contextmanager
def locked(home: Path) -> Iterator[None]:
    """Keeps out other processes that are setting up the same home."""
    descriptor = os.open(home, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def prepare(home: Path, *, with_database: bool) -> str:
    """Creates what is missing, and returns the secret key."""
    key_file = home / SECRET_KEY_FILE
    try:
        if not may_create.get():
            return key_file.read_text().strip() if key_file.exists() else secrets.token_urlsafe(50)
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        if with_database and not (home / DATABASE_FILE).exists():
            (home / DATABASE_FILE).touch(mode=0o600)  # SQLite gives its journal files the same mode
        if not key_file.exists():
            with locked(home):
                if not key_file.exists():
                    draft = key_file.with_suffix(".new")
                    draft.touch(mode=0o600)
                    draft.write_text(secrets.token_urlsafe(50))
                    draft.replace(key_file)
        return key_file.read_text().strip()
    except OSError as fault:
        message = f"cannot be used ({fault.strerror}); set it to a folder that this user may write"
        raise RefusedError("invalid_setting", message, "PILOT_HOME") from None
