"""`pilot pull` and PILOT_SOURCES, as real processes against recorded engines."""

import json

import pytest

from tests.engines.cases import airflow
from tests.engines.real import orders
from tests.engines.replay import Replies, serving
from tests.support.site import wait_for

FILE = """
[sources.old]
engine = "airflow"
url = "{old}"
username = "reader"
password_env = "AIRFLOW_PASSWORD"
project = "{project}"
side = "current"
include = "nightly_*"
since = 2020-01-01
every = "1s"
run_id = "{{scheduled:%Y-%m-%d}}"
fields.rows = {{ step = "add_up", path = "rows" }}

[sources.new]
engine = "dagster"
url = "{new}"
project = "{project}"
side = "shadow"
include = "nightly_*"
since = 2020-01-01
every = "1s"
fields.rows = {{ step = "add_up", path = "{path}" }}
"""


@pytest.fixture
def engines(tmp_path):
    """Their replies, and a function that writes a file of both."""
    old, new = Replies("airflow"), Replies("dagster")
    with serving(old) as old_url, serving(new) as new_url:

        def write(project="sales", path="rows"):
            (tmp_path / "sources.toml").write_text(FILE.format(old=old_url, new=new_url, project=project, path=path))
            return tmp_path / "sources.toml"

        yield old, new, write


def verdicts(site, project):
    return [row["verdict"] for row in site.rows("runs/", project_id=project)]


def test_a_dry_run_shows_the_runs_and_makes_no_home(blank_site, engines):
    done = blank_site.command("pull", engines[2](path="row"), "--dry-run", **airflow.ENVIRONMENT)

    assert f"nightly_sales  {orders.PLAIN}  completed  4 steps  rows=31\n" in done.stdout
    assert "new: fields.rows has no value in 5 completed runs" in done.stderr
    assert (done.returncode, blank_site.home.exists()) == (0, False)


def test_a_source_that_cannot_be_read_costs_only_itself(site, engines):
    old, _, write = engines
    old.instead = lambda request: "auth" in request.path and (401, {})

    done = site.command("pull", write(), "--output", "json", AIRFLOW_PASSWORD=orders.PRIVATE)

    assert (done.returncode, json.loads(done.stdout)["new"]["accepted"]) == (2, 6)
    assert done.stderr.startswith("pilot: old: the engine refused the sign-in") and done.stderr.count("\n") == 1
    assert site.places_holding(orders.PRIVATE) == site.places_holding("127.0.0.1") == []


def test_a_reporters_token_is_enough_to_send_metadata_alone(server, engines):
    remote = {"PILOT_URL": server.url, "PILOT_TOKEN": server.token("reporter"), **airflow.ENVIRONMENT}

    done = server.command("pull", engines[2]("pulled", path="owner"), **remote)
    assert (done.returncode, done.stdout.splitlines()[1]) == (1, "new: 1 stored, 0 already there, 5 rejected.")
    assert sorted(verdicts(server, "pulled")) == ["match", *["missing_shadow"] * 5]

    assert server.command("pull", engines[2]("pulled"), "new", **remote).returncode == 0
    assert verdicts(server, "pulled") == ["match"] * 6
    assert len(server.rows("versions/", project_id="pulled")) == 2
    assert orders.PRIVATE not in done.stderr and server.places_holding(orders.PRIVATE) == []


def test_a_follower_beside_the_engine_tells_the_server_when_it_is_behind(server, blank_site, engines):
    _, new, write = engines
    blank_site.env |= {"PILOT_URL": server.url, "PILOT_TOKEN": server.token("reporter")}

    def state():
        return [row["state"] for row in server.rows("sources/", project_id="followed")]

    follower = blank_site.spawn("pull", write("followed"), "new", "--follow")
    try:
        wait_for(lambda: state() == ["following"])
        new.instead = lambda request: (401, {})
        wait_for(lambda: state() == ["behind"])
        new.instead = lambda request: None
        wait_for(lambda: state() == ["following"])
    finally:
        follower.terminate()  # not SIGINT, which a suite that runs in the background ignores
        assert follower.wait(20) == 0
    assert not blank_site.home.exists()


def test_two_workers_read_each_run_once(site, engines):
    old, _, write = engines
    site.env |= {"PILOT_SOURCES": str(write()), **airflow.ENVIRONMENT}
    second = site.spawn("worker")
    try:
        site.start()
        wait_for(lambda: verdicts(site, "sales") == ["match"] * 6 and site.log.read_text().count("worker started") == 2)
        listings = sum("~/dagRuns" in one.path for one in old.requests)
        wait_for(lambda: sum("~/dagRuns" in one.path for one in old.requests) > listings + 1)
    finally:
        second.terminate()
        second.wait(20)

    assert sum("taskInstances?" in one.path for one in old.requests) == 6
    assert [row["runs_read"] for row in site.rows("sources/")] == [6, 6]
    assert site.places_holding(orders.PRIVATE) == []


def test_a_worker_does_not_start_on_a_file_with_a_mistake(site, engines):
    done = site.command("worker", PILOT_SOURCES=str(engines[2](path="rows[")))

    assert (done.returncode, "PILOT_SOURCES: sources.new.fields.rows.path" in done.stderr) == (2, True)
