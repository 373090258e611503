"""`pilot serve` and `pilot worker` as real processes, with the example job service beside them."""

import json
import os
import signal
from contextlib import contextmanager

import psycopg
import pytest

from tests.durable import support
from tests.durable.fakes import MARKER
from tests.support.reports import observed, passed, run_ref
from tests.support.site import POSTGRES_URL, Site, wait_for

ADAPTERS = """
import os, pathlib, time
from tests.durable.fakes import MARKER, UNSAFE, System, raising

def Raises():
    return System(compile_stage=raising(RuntimeError(MARKER)))

def Leaks():
    return System(observe_git_ops=lambda chain_ref: (True, "", "", "", {"link": UNSAFE}))

def Hangs():
    return System(resolve_chain_stages=lambda *_: time.sleep(600))

def Unaware():
    # It knows only the chain, and its GitOps is that of some other intake.
    current = {"status": "completed", "gitops_ready": "true", "input_ref": "jira:OPS-21"}
    system = System(
        stages=["build"],
        observe_stage_plan_status=lambda _: ("done" if len(system.called("compile_stage")) > 1 else "active", {}),
        observe_git_ops=lambda _: (False, "", "", "", {}),
        load_current_chain_run=lambda *_: (current, True),
    )
    return system

def Stalls():
    def activate(plan_id):
        if not (first := pathlib.Path("first")).exists():
            first.write_text(str(os.getpid()))
            time.sleep(600)

    def compile_stage(project_id, chain_ref, stage, input_ref, carried):
        with open("compiled", "a") as compiled:
            print(stage.stage_ref, os.getpid(), file=compiled)
        return {"plan_id": stage.stage_ref}

    return System(activate_work_plan=activate, compile_stage=compile_stage)
"""


def connect(site, **more):
    (site.folder / "adapters.py").write_text(ADAPTERS)
    own = {
        name.lower(): {"adapter": f"adapters.{name}", "sandbox": True}
        for name in ("Raises", "Leaks", "Hangs", "Unaware", "Stalls")
    }
    own["hangs"]["timeout_seconds"] = 0.2
    site.env |= {
        "PYTHONPATH": os.pathsep.join(map(str, (site.folder, support.ROOT))),
        "PILOT_CONNECTIONS": json.dumps(own | more),
    }


def start_chain(site, chain_ref, connection, ticket="OPS-1"):
    site.ok("POST", "intakes/", {"project_id": "shop", "kind": "jira_issue_key", "ticket_key": ticket})
    chain = {"project_id": "shop", "chain_ref": chain_ref, "input_ref": f"jira:{ticket}", "connection": connection}
    return site.ok("POST", "executions/", {"kind": "chain_shadow", **chain})


def ended(site, execution, seconds=30):
    def read():
        now = site.get(f"executions/{execution['id']}/")
        return now["comparison"] and now

    return wait_for(read, seconds)


@pytest.fixture(scope="module")
def world(tmp_path_factory, seeded_site):
    site = Site(tmp_path_factory.mktemp("world"), seeded_site)
    flags = ("--pilot", site.url, "--lease-seconds", "600")
    with support.job_service(site.folder, *flags, PILOT_TOKEN=site.token("reporter")) as jobs:
        connect(site, jobs={"url": jobs.url, "token": support.TOKEN, "sandbox": True})
        yield site.start(), jobs
        site.remove()


def test_the_dashboard_finds_the_report_that_the_service_lost_and_the_run_that_it_claimed_twice(world):
    site, jobs = world
    runs = {
        "lost": {"fault": "lose_report"},
        "twice": {"fault": "double_claim"},
        "fine": {},
        "gated": {"script": "verify"},
    }
    for run_id, behaviour in runs.items():
        jobs.call("submit_run", ref=run_ref(run_id, "service"), **behaviour)
    wait_for(lambda: sum(event["boundary"] == "runner_reported" for event in jobs.call("list_reports")["events"]) == 4)
    jobs.rows("UPDATE runs SET lease_until = 0")  # only the run whose report was lost still holds one
    wait_for(lambda: site.rows("automations/", project_id="service"))
    site.configure({"shadow_source": "durable"}, project_id="service")

    def verdicts():
        return {row["run_id"]: row["verdict"] for row in site.rows("runs/", project_id="service")}

    wait_for(lambda: verdicts() == {"lost": "mismatch", "twice": "match", "fine": "match", "gated": "match"})
    lost = site.run("lost", project_id="service")
    assert (lost["current"]["failure_category"], lost["shadow"]["status"]) == (
        "external_runner_interrupted",
        "completed",
    )
    anomalies = {run_id: [a["kind"] for a in site.run(run_id, project_id="service")["anomalies"]] for run_id in runs}
    assert anomalies == {"lost": [], "twice": ["double_claim"], "fine": [], "gated": []}


def test_a_test_execution_is_a_sandbox_run_of_its_own(world):
    site, jobs = world
    jobs.call("submit_run", ref=run_ref("trial", "trials"), manual=True)
    order = {"kind": "test_execution", "connection": "jobs", "run": run_ref("trial", "trials")}
    run = site.get(f"runs/{ended(site, site.ok('POST', 'executions/', order))['run']}/")
    assert (run["automation_id"], run["verdict"], run["shadow"]["origin"]) == ("sandbox:billing", "match", "sandbox")
    assert len(site.rows("automations/", project_id="trials")) == 1

    first = site.one("executions/", run=run["id"])
    assert ended(site, site.ok("POST", f"executions/{first['id']}/retry/"))["stop"]["step"] == "claim_run"
    assert site.get(f"runs/{run['id']}/") == run


def test_a_chain_is_paired_with_the_services_own_run_of_it(world):
    site, jobs = world
    names = {"project_id": "shop", "chain_ref": "migration"}
    jobs.call("start_chain", **names, input_ref="jira:OPS-1")
    wait_for(lambda: jobs.call("load_current_chain_run", **names)["fields"]["status"] == "blocked")
    execution = ended(site, start_chain(site, "migration", "jobs"))
    assert [stage["state"] for stage in execution["stages"]] == ["done", "blocked", "skipped"]
    assert (execution["state"], execution["stop"]["stage"]) == ("blocked", "approve")
    assert site.get(f"runs/{execution['run']}/")["verdict"] == "match"


def test_two_intakes_on_one_chain_are_each_judged_on_their_own(world):
    site, jobs = world
    names, tickets = {"project_id": "shop", "chain_ref": "release"}, ("OPS-11", "OPS-12")
    for ticket in tickets:
        jobs.call("start_chain", **names, input_ref=f"jira:{ticket}")
    wait_for(lambda: not jobs.rows("SELECT 1 FROM chain_runs WHERE status = 'running'"))
    both = [ended(site, started) for started in [start_chain(site, "release", "jobs", ticket) for ticket in tickets]]
    assert [(one["verdict"], one["comparison"]["gitops.input_ref"]) for one in both] == [
        ("match", f"jira:{ticket}") for ticket in tickets
    ]


def test_an_answer_that_may_be_another_intakes_makes_no_mismatch(world):
    site, _ = world
    started = [start_chain(site, "shared", "unaware", ticket) for ticket in ("OPS-21", "OPS-22")]
    both = [ended(site, one) for one in started]
    assert [(one["state"], one["verdict"] == "match") for one in both] == [("completed", True), ("completed", False)]
    assert site.rows("runs/", automation_id="chain:shared", verdict="mismatch") == []


@pytest.mark.parametrize(("connection", "category"), [("jobs", ""), ("hangs", "timeout")])
def test_a_mistyped_chain_or_a_hung_adapter_ends_and_leaves_no_automation(world, connection, category):
    site, _ = world
    execution = ended(site, start_chain(site, "relaese", connection))
    assert (execution["state"], execution["trace"][0]["failure_category"]) == ("failed", category)
    assert "chain:relaese" not in [automation["automation_id"] for automation in site.rows("automations/")]


def test_a_marker_from_a_port_is_in_no_table_no_log_and_no_answer(world):
    site, _ = world
    executions = [ended(site, started) for started in [start_chain(site, name, name) for name in ("raises", "leaks")]]
    assert [(one["state"], one["stop"]["step"]) for one in executions] == [
        ("failed", "compile_stage"),
        ("failed", "observe_gitops"),
    ]
    assert site.places_holding("a port raised an error") == ["server.log"]
    assert (site.places_holding(MARKER), site.places_holding(support.TOKEN)) == ([], [])
    assert MARKER not in json.dumps(executions)


def test_an_operator_starts_a_chain_from_an_intake_watches_it_and_cancels_it(world, visitor):
    from playwright.sync_api import expect

    site, _ = world
    intake = site.ok("POST", "intakes/", {"project_id": "shop", "kind": "jira_issue_key", "ticket_key": "OPS-7"})
    page = visitor.sign_in(site, "operator")
    page.goto(f"/intakes/{intake['id']}/")
    page.get_by_role("link", name="Start a chain").click()
    page.locator("[name=chain_ref]").fill("soak")
    page.get_by_label("Connection").select_option("jobs")
    page.get_by_role("button", name="Start the chain shadow").click()
    expect(page.locator(".stages")).to_contain_text("running")
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator(".stages")).to_contain_text("interrupted")
    expect(page.locator("h1")).to_contain_text("cancelled")
    expect(page.locator(".trace")).to_contain_text("write_comparison")
    expect(page.get_by_text("it filed no result")).to_be_visible()
    assert site.rows("runs/", automation_id="chain:soak") == []


@contextmanager
def worker(site):
    process = site.spawn("worker")
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def test_what_was_committed_before_a_kill_with_no_engine_running_is_derived_later(site):
    site.env["PILOT_DURABLE_ENABLED"] = "false"
    site.start()
    site.send(passed("reported", status="completed"), "events/")
    site.send(observed("current", attempt_count=1))
    site.configure({"shadow_source": "durable"})
    assert (site.run()["verdict"], site.rows("executions/")) == ("missing_shadow", [])
    site.stop(signal.SIGKILL)
    assert not (site.home / "engine.sqlite3").exists()
    del site.env["PILOT_DURABLE_ENABLED"]
    site.start()
    wait_for(lambda: site.run()["verdict"] == "match")


@pytest.mark.skipif(not POSTGRES_URL, reason="needs PostgreSQL: set PILOT_TEST_DATABASE_URL")
def test_when_one_of_two_workers_is_killed_the_other_finishes_its_chain(site):
    connect(site)
    site.start()
    with worker(site), psycopg.connect(site.env["PILOT_DATABASE_URL"], autocommit=True) as db:
        wait_for(lambda: db.execute("SELECT count(*) FROM jobs_worker").fetchone() == (2,))
        started = start_chain(site, "release", "stalls")
        first = wait_for(lambda: (site.folder / "first").exists() and (site.folder / "first").read_text())
        os.kill(int(first), signal.SIGKILL)
        assert ended(site, started, seconds=60)["state"] == "completed"
    [(built, builder), (shipped, shipper)] = map(str.split, (site.folder / "compiled").read_text().splitlines())
    assert (built, shipped, builder == first, shipper == first) == ("build", "ship", True, False)
