import errno
import sqlite3

import psycopg
import pytest

from pilot.config.databases import database_settings
from pilot.config.faults import Cause, cause_of
from pilot.config.options import Options
from pilot.core.errors import RefusedError
from pilot.durable import Engine
from pilot.durable.engine.history import postgres_database


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("postgresql://me@%2Frun%2FSockets/pilot", {"host": "/run/Sockets", "user": "me", "dbname": "pilot"}),
        ("postgresql://%2Frun%2Fpg:5433/pilot", {"host": "/run/pg", "port": 5433, "dbname": "pilot"}),
        ("postgres:///my%20db?host=/run/pg", {"host": "/run/pg", "dbname": "my db"}),
        (
            "postgresql+psycopg://a%40b:p%2F+s@[::1]/pilot?sslmode=require",
            {"host": "::1", "user": "a@b", "password": "p/+s", "dbname": "pilot", "sslmode": "require"},
        ),
    ],
)
def test_the_engine_reads_a_database_url_as_postgresql_does(url, expected):
    database = postgres_database(url)
    _, given = database.dialect.create_connect_args(database.url)
    assert {key: value for key, value in given.items() if key != "context"} == expected


def test_an_old_sqlite_is_named_at_the_start(monkeypatch, tmp_path):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    for start in (lambda: database_settings(Options(database_url="")), lambda: Engine.sqlite(tmp_path / "engine")):
        with pytest.raises(RefusedError, match=r"has SQLite 3\.34\.1, and pilot needs 3\.35"):
            start()
    assert database_settings(Options(database_url="postgresql:///pilot"))["NAME"] == "pilot"


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (sqlite3.OperationalError("database or disk is full"), Cause.FULL),
        (sqlite3.DatabaseError("database disk image is malformed"), Cause.DAMAGED),
        (psycopg.OperationalError("connection failed: could not write init file: No space left on device"), Cause.FULL),
        (psycopg.OperationalError("connection failed: session is read-only"), Cause.READ_ONLY),
        (psycopg.OperationalError("connection failed: FATAL:  unsupported startup parameter: options"), Cause.POOLER),
        (OSError(errno.EDQUOT, "Disk quota exceeded"), Cause.FULL),
        (OSError(errno.ENOENT, "No such file"), None),
    ],
)
def test_a_fault_is_put_down_to_its_own_cause(fault, cause):
    assert cause_of(fault) is cause
