import asyncio
import subprocess
from contextlib import suppress
from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import pytest

from pilot.core.comparison.anomalies import EventSummary, examine
from pilot.core.times import parse_time, to_ns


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


def test_the_shadows_events_name_their_side(pilot, stand_in):
    with pilot.run("invoices", 1, side="shadow"):
        pass
    assert final(pilot, stand_in)["side"] == "shadow"
    assert [event["side"] for event in stand_in.records("events")] == ["shadow"] * 4


@pytest.mark.parametrize("calls", ["|hsc|", "|shhcsc|", "|ch|", "h|s|c", "|s|hc"])
def test_the_whole_loop_is_in_order_wherever_its_calls_stand(pilot, stand_in, calls):
    run = pilot.run("invoices", 1)
    actions = {"h": run.heartbeat, "c": run.closeout, "s": lambda: run.step("load").__enter__().__exit__(*[None] * 3)}
    before, inside, after = ([actions[letter] for letter in part] for part in calls.split("|"))
    for action in before:
        action()
    with run:
        for action in inside:
            action()
    for action in after:
        action()

    assert pilot.flush()
    events = sorted(EventSummary.of(e, to_ns(parse_time(e["observed_at"]))) for e in stand_in.records("events"))
    assert [event.place for event in events] == [1, 2, 3, 4, 5, 6]
    assert examine(events) == ([], {})


def test_a_recorded_duration_takes_the_place_of_the_blocks_own(pilot, stand_in):
    with pilot.run("invoices", 1, duration_ms=9000, tags={"region": "eu"}) as run:
        with run.step("load", duration_ms=0):
            run.tags["size"] = "large"
        with run.step("write") as step:
            step.duration_ms = 8000
    done = final(pilot, stand_in)
    assert [done["duration_ms"], *(step["duration_ms"] for step in done["steps"])] == [9000, 0, 8000]
    assert done["tags"] == {"region": "eu", "size": "large"}


def test_one_instant_gives_one_run_id_in_any_zone(pilot, stand_in):
    for zone in (UTC, ZoneInfo("Asia/Kolkata"), ZoneInfo("America/Lima")):
        with pilot.run("invoices", datetime(2026, 6, 10, 1, tzinfo=UTC).astimezone(zone)):
            pass
    assert pilot.flush()
    assert {o["run"]["run_id"] for o in stand_in.records()} == {"2026-06-10T01:00:00+00:00"}


@pytest.mark.parametrize(("code", "status", "step_status"), [(0, "completed", "ok"), (3, "failed", "failed")])
def test_an_exit_that_cuts_no_step_off_counts_by_its_code(pilot, stand_in, code, status, step_status):
    with suppress(SystemExit), pilot.run("invoices", 1) as run:
        with suppress(SystemExit), run.step("main"):
            raise SystemExit(code)
        raise SystemExit(code)
    done = final(pilot, stand_in)
    assert (done["status"], steps_of(done)) == (status, [("main", step_status)])


@pytest.mark.parametrize(
    ("fault", "status", "step_status"),
    [
        (ValueError("zq-text"), "failed", "failed"),
        (TimeoutError("zq-text"), "timeout", "failed"),
        (subprocess.TimeoutExpired("zq-text", 1), "timeout", "failed"),
        (KeyboardInterrupt("zq-text"), "cancelled", "skipped"),
        (asyncio.CancelledError("zq-text"), "cancelled", "skipped"),
        (SystemExit("zq-text"), "cancelled", "skipped"),
        (SystemExit(0), "cancelled", "skipped"),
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
