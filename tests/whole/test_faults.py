"""Real processes and real databases, with something taken away."""

import json
import os
import resource
import signal
import sqlite3
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress

import httpx
import psycopg
import pytest

from tests.durable.support import ROOT
from tests.support.processes import family
from tests.support.reports import both, observed, passed
from tests.support.site import POSTGRES_URL, Site, wait_for
from tests.whole.cluster import PG_CTL, Cluster


def is_told_to_retry(answer):
    assert answer.status_code == 503, answer.text
    return int(answer.headers["Retry-After"]) > 0


def health(site):
    return site.call("GET", "/healthz").json()


def derives_a_shadow(site, run):
    """This takes the web server, the worker's queue and the engine."""
    site.send(observed("current", run, automation="derived", attempt_count=1))
    site.send(passed("reported", run, automation="derived", status="completed"), "events/")
    site.configure({"shadow_source": "durable"}, automation_id="derived")
    return wait_for(lambda: site.run(run)["verdict"] == "match", seconds=60)


def test_a_kill_under_load_loses_nothing_acknowledged_and_leaves_the_counts_right(site):
    site.env["PILOT_WEB_PROCESSES"] = "2"
    site.start()
    acknowledged = []

    def write(writer):
        with suppress(httpx.TransportError):
            for batch in range(2000):
                runs = [f"{writer}-{batch}-{n}" for n in range(5)]
                site.send([report for run in runs for report in both(run)])
                acknowledged.extend(runs)

    with ThreadPoolExecutor(4) as pool:
        writers = [pool.submit(write, n) for n in range(4)]
        wait_for(lambda: len(acknowledged) > 300)
        site.stop(signal.SIGKILL)
    assert [writer.exception() for writer in writers] == [None] * 4

    rows = site.start().rows("runs/", page_size=500)
    assert set(acknowledged) <= {row["run_id"] for row in rows}
    assert Counter(row["verdict"] for row in rows) == {"match": len(rows)}  # no request is half stored
    assert site.get(f"automations/{site.one('automations/')['id']}/readiness/")["compared"] == len(rows)


@contextmanager
def locked(site):
    if site.database:
        with psycopg.connect(site.env["PILOT_DATABASE_URL"]) as other:
            other.execute("LOCK TABLE runs_automation, runs_run IN EXCLUSIVE MODE")
            yield
    else:
        with closing(sqlite3.connect(site.home / "pilot.sqlite3", timeout=30)) as other:
            other.execute("BEGIN IMMEDIATE")
            yield


@contextmanager
def unwritable(site):
    """PostgreSQL becomes read-only, as after a failover. For SQLite no file may grow, as on a full disk."""
    if site.database:
        with psycopg.connect(POSTGRES_URL, autocommit=True) as admin:
            admin.execute(f"ALTER DATABASE {site.database} SET default_transaction_read_only = on")
            admin.execute("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s", [site.database])
            yield
            failures = site.log.read_text().count("InternalError")
            # Long enough for the worker and its engine to connect again while it is read-only.
            wait_for(lambda: site.log.read_text().count("InternalError") > failures + 1)
            admin.execute(f"ALTER DATABASE {site.database} RESET default_transaction_read_only")
        return
    if not hasattr(resource, "prlimit"):
        pytest.skip("needs Linux")
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    for pid in family(site.process.pid):
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, usual[1]))
    yield
    for pid in family(site.process.pid):
        resource.prlimit(pid, resource.RLIMIT_FSIZE, usual)


def age_the_heartbeats(site):
    """Spares the test the seconds that it takes for a silent worker to count as gone."""
    if site.database:
        connection = psycopg.connect(site.env["PILOT_DATABASE_URL"], options="-c default_transaction_read_only=off")
    else:
        connection = sqlite3.connect(site.home / "pilot.sqlite3", timeout=30)
    with closing(connection):
        connection.execute("UPDATE jobs_worker SET seen_ns = seen_ns - 60000000000")
        connection.commit()


def test_a_locked_or_unwritable_database_asks_for_a_retry_and_then_recovers(site):
    site.env["PILOT_LOCK_TIMEOUT_SECONDS"] = "1"
    site.start()
    wait_for(lambda: "worker started" in site.log.read_text())
    site.send(both("before"))

    with locked(site):
        assert is_told_to_retry(site.post("observations/", both("during")))
        assert site.run("before")["verdict"] == "match"
    assert site.send(both("during"))["accepted"] == 2

    with unwritable(site):
        assert is_told_to_retry(site.post("observations/", both("after")))
        age_the_heartbeats(site)
        assert (health(site)["database"], health(site)["cause"]) == (
            "unwritable",
            "read_only" if site.database else "disk_error",
        )
    # Each thread's connection learns for itself that the fault is over.
    wait_for(lambda: site.post("observations/", both("after")).is_success)
    wait_for(lambda: health(site)["worker"] == "ok")
    assert derives_a_shadow(site, "last")
    assert "Traceback" not in site.log.read_text()


@pytest.fixture
def cluster():
    if not (POSTGRES_URL and PG_CTL):
        pytest.skip("runs with the PostgreSQL suite, and needs the server's programs")
    cluster = Cluster()
    try:
        cluster.start()
        yield cluster
    finally:
        cluster.remove()


def test_a_postgresql_crash_asks_for_a_retry_and_its_dump_restores(tmp_path, cluster):
    site = Site(tmp_path, postgres=False)
    site.env["PILOT_DATABASE_URL"] = cluster.url()
    try:
        assert derives_a_shadow(site.start(), "before")

        cluster.stop()
        assert is_told_to_retry(site.post("observations/", both("during")))
        assert is_told_to_retry(site.call("GET", "/login/"))
        assert is_told_to_retry(site.call("GET", "/healthz")) and health(site)["database"] == "unreachable"
        wait_for(lambda: "a background task failed" in site.log.read_text())
        cluster.start()

        assert site.send(both("during"))["accepted"] == 2
        assert derives_a_shadow(site, "after")
        assert "restarting a child" not in site.log.read_text()

        cluster.run("pg_dump", "--format=custom", "--file=pilot.dump", cluster.url())
        site.stop()
        cluster.run("psql", "-c", "CREATE DATABASE restored", cluster.url())
        cluster.run("pg_restore", "--no-owner", "--exit-on-error", f"--dbname={cluster.url('restored')}", "pilot.dump")
        site.env["PILOT_DATABASE_URL"] = cluster.url("restored")
        assert [row["verdict"] for row in site.start().rows("runs/")] == ["match"] * 3
        assert site.command("audit", "verify").returncode == 0
    finally:
        site.remove()


GATED = """
import pathlib
from tests.durable.fakes import System

def Gated():
    def status(plan_id):  # one task throughout, so that the engine's checkpoints are all that a poll writes
        return "done" if pathlib.Path("open").exists() else "active", {"task": "active"}

    return System(observe_stage_plan_status=status)
"""


@contextmanager
def a_chain_that_waits(site):
    """Starts the site and a chain. After the block, the chain must end with no restart."""
    (site.folder / "gated.py").write_text(GATED)
    site.env["PYTHONPATH"] = os.pathsep.join(map(str, (site.folder, ROOT)))
    site.env["PILOT_CONNECTIONS"] = json.dumps({"gated": {"adapter": "gated.Gated", "sandbox": True}})
    try:
        site.start().ok("POST", "intakes/", {"project_id": "shop", "kind": "jira_issue_key", "ticket_key": "OPS-1"})
        chain = {"kind": "chain_shadow", "project_id": "shop", "chain_ref": "release", "input_ref": "jira:OPS-1"}
        route = f"executions/{site.ok('POST', 'executions/', chain)['id']}/"
        wait_for(lambda: site.get(route)["active_step"] == "await_stage")
        yield lambda: "a workflow waits for the engine's database" in site.log.read_text()
        (site.folder / "open").touch()
        wait_for(lambda: site.call("GET", route).json().get("state") == "completed", seconds=60)
        wait_for(lambda: health(site)["worker"] == "ok")
        assert "restarting a child" not in site.log.read_text()
    finally:
        site.remove()


def test_a_chain_outlives_a_read_only_postgresql_that_is_reached_by_its_socket(tmp_path, cluster):
    site = Site(tmp_path, postgres=False)
    site.env["PILOT_DATABASE_URL"] = cluster.socket_url()
    with a_chain_that_waits(site) as has_lost_its_thread, psycopg.connect(cluster.url(), autocommit=True) as admin:
        admin.execute("ALTER SYSTEM SET default_transaction_read_only = on")
        admin.execute("SELECT pg_reload_conf()")
        wait_for(has_lost_its_thread)
        wait_for(lambda: health(site)["cause"] == "read_only")
        admin.execute("ALTER SYSTEM RESET default_transaction_read_only")
        admin.execute("SELECT pg_reload_conf()")


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", disk], capture_output=True).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_full_disk_is_named_and_a_chain_outlives_it(tmp_path, small_disk):
    site = Site(tmp_path, postgres=False)
    site.env["PILOT_HOME"] = str(small_disk / "home")
    with a_chain_that_waits(site) as has_lost_its_thread:
        with suppress(OSError):
            (small_disk / "ballast").write_bytes(bytes(32 * 2**20))
        answer = site.call("GET", "/healthz")
        assert (answer.status_code, answer.json()["database"], answer.json()["cause"]) == (503, "unwritable", "full")
        wait_for(lambda: site.post("observations/", both(os.urandom(4).hex())).text.count("disk is full"))
        wait_for(has_lost_its_thread)
        assert "the disk is full" in site.log.read_text()
        (small_disk / "ballast").unlink()
