"""OpenTelemetry's own SDKs, against a real server."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.reports import unique
from tests.support.traces import ROUTE, steps_of

HERE = Path(__file__).parent


def run_job(server, program, *arguments):
    words = [*program, f"{server.url}/api/v1/{ROUTE}", server.token("reporter"), *arguments]
    environment = {name: value for name, value in server.env.items() if not name.startswith("OTEL_")}
    done = subprocess.run(words, env=environment | {"no_proxy": "127.0.0.1"}, capture_output=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, b"")


def test_the_python_sdk_reports_a_run_and_nothing_else(server):
    project = unique()
    run_job(server, [sys.executable, HERE / "job.py"], project, "current")

    current = server.run("1042", project_id=project)["current"]
    assert (current["status"], current["fields"]) == ("completed", {"rows": -7, "share": 0.1, "paid": True})
    assert steps_of(current) == ["load eu ok", "load us failed", "load us ok"]
    assert server.places_holding("zq5marker") == []


def test_a_job_that_is_ported_from_python_to_node_matches(server):
    if not (shutil.which("node") and (HERE / "node" / "node_modules").is_dir()):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs: npm ci --prefix tests/sources/traces/node")
    project = unique()
    run_job(server, [sys.executable, HERE / "job.py"], project, "current")
    run_job(server, ["node", HERE / "node" / "job.js"], project)

    run = server.run("1042", project_id=project)
    assert (run["verdict"], run["anomalies"], run["earlier"]) == ("match", [], [])
    assert steps_of(run["shadow"]) == ["load eu ok", "load us failed", "load us ok"]
    assert (run["shadow"]["workflow_version"], run["shadow"]["tags"]) == ("2.0", {"region": "eu"})
    assert server.places_holding("zq5marker") == []
