"""Real processes for the tests: the example job service, and a place for an engine's history."""

import os
import sqlite3
import subprocess
import sys
import time
import uuid
from contextlib import closing, contextmanager
from pathlib import Path

import httpx
import psycopg
import pytest
import sqlalchemy

ROOT = Path(__file__).resolve().parents[2]
TOKEN = "job-service-token"


def wait_for(read, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := read()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return value


class JobService:
    def __init__(self, url, db):
        self.url, self.db = url, db
        self._client = httpx.Client(base_url=url, headers={"Authorization": f"Bearer {TOKEN}"}, trust_env=False)

    def call(self, route, **arguments):
        return self._client.post(route, json=arguments).raise_for_status().json()

    def rows(self, query, *values):
        with closing(sqlite3.connect(self.db)) as db:
            return db.execute(query, values).fetchall()


@contextmanager
def job_service(folder, *flags, **environment):
    db = folder / "jobs.sqlite3"
    with subprocess.Popen(
        [sys.executable, "-m", "job_service", "--db", db, "--port", "0", *flags],
        cwd=ROOT / "examples",
        env={**os.environ, "JOB_SERVICE_TOKEN": TOKEN, **environment},
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            yield JobService(process.stdout.readline().strip(), db)
        finally:
            process.terminate()


@contextmanager
def scratch_postgres():
    """The address of a new, empty database."""
    if not (url := os.environ.get("PILOT_TEST_DATABASE_URL")):
        pytest.skip("needs PostgreSQL: set PILOT_TEST_DATABASE_URL")
    name = f"durable_{uuid.uuid4().hex}"
    with psycopg.connect(url, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        try:
            yield sqlalchemy.make_url(url).set(database=name).render_as_string(hide_password=False)
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")
