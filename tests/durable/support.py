"""The example job service, as real processes."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import httpx

ROOT = Path(__file__).resolve().parents[2]
TOKEN = "job-service-token"


class JobService:
    def __init__(self, url, db):
        self.url, self.db = url, db
        self._client = httpx.Client(base_url=url, headers={"Authorization": f"Bearer {TOKEN}"}, trust_env=False)

    def call(self, route, **arguments):
        return self._client.post(route, json=arguments).raise_for_status().json()

    def rows(self, query, *values):
        with closing(sqlite3.connect(self.db, timeout=30)) as db, db:
            return db.execute(query, values).fetchall()


@contextmanager
def job_service(folder, *flags, **environment):
    db = folder / "jobs.sqlite3"
    with subprocess.Popen(
        [sys.executable, "-m", "job_service", "--db", db, "--port", "0", "--stop-with-parent", *flags],
        cwd=ROOT / "examples",
        env={**os.environ, "JOB_SERVICE_TOKEN": TOKEN, **environment},
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            yield JobService(process.stdout.readline().strip(), db)
        finally:
            process.terminate()
