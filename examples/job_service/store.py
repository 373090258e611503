"""The service's SQLite file. Every request is one transaction."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

Json = dict[str, Any]

_SCHEMA = """
CREATE TABLE IF NOT EXISTS runs (
    id INTEGER PRIMARY KEY,
    project_id TEXT NOT NULL, automation_id TEXT NOT NULL, run_id TEXT NOT NULL,
    plan_id TEXT NOT NULL DEFAULT '', task_id TEXT NOT NULL DEFAULT '',
    script TEXT NOT NULL, fault TEXT NOT NULL DEFAULT '', manual INTEGER NOT NULL DEFAULT 0,
    status TEXT NOT NULL, attempt_count INTEGER NOT NULL DEFAULT 0,
    claim_id TEXT NOT NULL DEFAULT '', runner_id TEXT NOT NULL DEFAULT '', lease_until REAL,
    result TEXT NOT NULL DEFAULT '{}', observed_at TEXT NOT NULL,
    UNIQUE (project_id, automation_id, run_id)
);
CREATE TABLE IF NOT EXISTS plans (
    id INTEGER PRIMARY KEY, plan_id TEXT NOT NULL UNIQUE,
    lane TEXT NOT NULL, project_id TEXT NOT NULL, chain_ref TEXT NOT NULL, input_ref TEXT NOT NULL,
    stage_ref TEXT NOT NULL, carried TEXT NOT NULL, active INTEGER NOT NULL DEFAULT 0,
    UNIQUE (lane, project_id, chain_ref, input_ref, stage_ref)
);
CREATE TABLE IF NOT EXISTS chain_runs (
    id INTEGER PRIMARY KEY, project_id TEXT NOT NULL, chain_ref TEXT NOT NULL, input_ref TEXT NOT NULL,
    status TEXT NOT NULL DEFAULT 'running',
    UNIQUE (project_id, chain_ref, input_ref)
);
CREATE TABLE IF NOT EXISTS comparisons (run TEXT PRIMARY KEY, fields TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS reports (
    id INTEGER PRIMARY KEY, route TEXT NOT NULL, record TEXT NOT NULL, sent INTEGER NOT NULL DEFAULT 0,
    UNIQUE (route, record)
);
"""


class ServiceError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Store:
    def __init__(self, path: str | Path) -> None:
        self._path = path
        with closing(sqlite3.connect(path, timeout=30)) as db:
            db.execute("PRAGMA journal_mode=WAL")
            db.executescript(_SCHEMA)

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect(self._path, timeout=30)) as db, db:
            db.row_factory = sqlite3.Row
            db.execute("PRAGMA synchronous=NORMAL")
            db.execute("BEGIN IMMEDIATE")
            yield db


def now() -> str:
    return datetime.now(UTC).isoformat()


def one(db: sqlite3.Connection, query: str, *values: object) -> sqlite3.Row:
    row: sqlite3.Row | None = db.execute(query, values).fetchone()
    if row is None:
        raise ServiceError(404, "not found")
    return row


def report(db: sqlite3.Connection, route: str, record: Json) -> None:
    """Keeps a record for pilot. It is sent later, so that pilot being down never holds up a job."""
    db.execute("INSERT OR IGNORE INTO reports (route, record) VALUES (?, ?)", (route, json.dumps(record)))
