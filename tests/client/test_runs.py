import asyncio
import subprocess
from datetime import date

import pytest


def final(pilot, stand_in):
    assert pilot.flush()
    return stand_in.records()[-1]


def steps_of(observation):
    return [(step["step_id"], step["status"]) for step in observation["steps"]]


def test_a_run_reports_its_boundaries_steps_and_fields(pilot, stand_in):
    with pilot.run("invoices", date(2026, 6, 10), workflow_version="7", trace_id="job-1") as run:
        with run.step("fetch orders"):
            run.fields["rows"] = 12
        with run.step("mail") as step:
            step.status = "skipped"
        run.evidence_refs.append("report:1")

    done = final(pilot, stand_in)
    assert [o["status"] for o in stand_in.records()] == ["running", "completed"]
    assert done["run"] == {
        "project_id": "shop",
        "automation_id": "invoices",
        "run_id": "2026-06-10",
        "trace_id": "job-1",
    }
    assert (done["fields"], done["workflow_version"], done["attempt_count"]) == ({"rows": 12}, "7", 1)
    assert steps_of(done) == [("fetch orders", "ok"), ("mail", "skipped")]
    events = stand_in.records("events")
    boundaries = [event["boundary"].removeprefix("runner_") for event in events]
    assert boundaries == ["claimed", "execute_started", "execute_finished", "reported"]
    assert (events[-1]["status"], events[-1]["evidence_refs"]) == ("completed", ["report:1"])
    assert {event["claim_id"] for event in events} == {done["claim_id"]}


def test_the_copies_of_a_step_are_told_apart_by_their_items(pilot, stand_in):
    with pilot.run("invoices", 1) as run:
        for item in ("eu", 0, None):
            with run.step("charge", item=item):
                pass
        with run.step("mail"):
            pass
    assert [step.get("item", "") for step in final(pilot, stand_in)["steps"]] == ["eu", "0", "", ""]


def test_the_shadow_side_claims_nothing(pilot, stand_in):
    with pilot.run("invoices", 1, side="shadow"):
        pass
    assert final(pilot, stand_in)["side"] == "shadow"
    assert stand_in.records("events") == []


@pytest.mark.parametrize(
    ("fault", "status", "step_status"),
    [
        (ValueError("zq-text"), "failed", "failed"),
        (TimeoutError("zq-text"), "timeout", "failed"),
        (subprocess.TimeoutExpired("zq-text", 1), "timeout", "failed"),
        (KeyboardInterrupt("zq-text"), "cancelled", "skipped"),
        (asyncio.CancelledError("zq-text"), "cancelled", "skipped"),
        (SystemExit("zq-text"), "failed", "failed"),
        (SystemExit(0), "completed", "ok"),
    ],
)
def test_an_exception_passes_through_and_becomes_a_status_never_text(pilot, stand_in, fault, status, step_status):
    with pytest.raises(type(fault)) as raised, pilot.run("invoices", "r1") as run, run.step("charge"):
        raise fault

    assert raised.value is fault
    done = final(pilot, stand_in)
    assert (done["status"], steps_of(done)) == (status, [("charge", step_status)])
    assert not any(b"zq-text" in body for _, _, body in stand_in.requests)


def test_it_works_in_async_code_and_lists_steps_as_they_finish(pilot, stand_in):
    async def job():
        async with pilot.run("invoices", "r1") as run, run.step("outer"), run.step("inner"):
            run.status = "blocked"

    asyncio.run(job())
    done = final(pilot, stand_in)
    assert (done["status"], steps_of(done)) == ("blocked", [("inner", "ok"), ("outer", "ok")])


def test_a_run_with_an_unsafe_field_is_never_reported_as_finished_without_it(pilot, stand_in):
    with pilot.run("invoices", "r1") as run:
        run.fields["output"] = "/srv/invoices/june.pdf"
    assert final(pilot, stand_in)["status"] == "running"
    assert pilot.stats().dropped == {"absolute_path": 1}


def test_a_run_with_too_many_steps_is_dropped_rather_than_cut_short(pilot, stand_in):
    with pilot.run("invoices", "r1") as run:
        for _ in range(1500):
            with run.step("poll"):
                pass
    assert final(pilot, stand_in)["status"] == "running"
    assert pilot.stats().dropped == {"too_many": 1}


def test_a_missing_run_id_does_not_stop_the_work(pilot):
    with pilot.run("invoices", None) as run, run.step(None):
        pass
    assert pilot.stats().dropped == {"not_text": 6}
