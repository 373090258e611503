import itertools
import uuid

import pytest

from pilot.core.records import RunnerShadowEvent
from pilot.core.records.vocabulary import RunnerShadowBoundary
from pilot.durable import Fault, PortError, RunShadowRequest
from pilot.durable.workflows.journal import last_event
from tests.durable.fakes import System, raising, run_ref, statuses

GATES = {"review_result_refs": ["review:1"], "verifier_result_refs": ["tests:1"]}


def report(run, minute=0, **values):
    values = {"attempt_count": 1, "observed_at": f"2026-03-01T10:{minute:02}:00Z", **values}
    return RunnerShadowEvent(boundary="runner_reported", run=run, **values)


@pytest.fixture
def shadow(engine, execute):
    def run(*reports, system=None, snapshot=None, sandbox=False, task_id="", **more):
        ref = run_ref(uuid.uuid4().hex, task_id=task_id)
        for values in reports:
            engine.journal.record_runner_shadow_event(report(ref, **values))
        entry = execute(RunShadowRequest, system or System(snapshot=snapshot), run=ref, sandbox=sandbox, **more)
        return entry.outcome, {side.side: side for side in entry.sides}

    return run


def test_the_side_comes_from_the_last_report_and_not_from_the_snapshot(shadow):
    last = {"minute": 5, "status": "failed", "failure_category": "oom", "attempt_count": 3, "evidence_refs": ["log:3"]}
    outcome, sides = shadow(last, {"status": "completed"}, snapshot={"evidence_refs": ["other"], **GATES})
    side = sides["shadow"]
    assert (side.status, side.failure_category, side.attempt_count) == ("failed", "oom", 3)
    assert (side.evidence_refs, side.review_result_refs) == (("log:3",), ())
    assert outcome.state == "completed"
    assert len(outcome.trace) == 8


@pytest.mark.parametrize(
    ("refs", "expected"),
    [
        (GATES, ("completed", "")),
        ({"review_result_refs": ["review:1"]}, ("blocked", "verification_required")),
        ({"verifier_result_refs": ["tests:1"]}, ("blocked", "verification_required")),
    ],
)
def test_verifying_is_complete_only_with_both_gates(shadow, refs, expected):
    _, sides = shadow({"status": "Verifying"}, snapshot=refs)
    assert (sides["shadow"].status, sides["shadow"].failure_category) == expected


def test_a_blocked_step_lets_the_rest_run(shadow):
    outcome, sides = shadow()
    assert statuses(outcome)[3:] == [
        "observe_attempt=blocked",
        "observe_closeout=ok",
        "observe_review=ok",
        "observe_verifier=ok",
        "write_comparison=ok",
    ]
    assert (outcome.state, outcome.stop.step) == ("blocked", "observe_attempt")
    assert "shadow" not in sides


def test_a_failed_step_skips_the_rest_but_not_the_comparison(shadow):
    outcome, sides = shadow({"status": "completed"}, system=System(load_run_snapshot=raising(TimeoutError())))
    assert [step.status for step in outcome.trace] == ["failed", *["skipped"] * 6, "ok"]
    assert outcome.trace[0].failure_category == "timeout"
    assert outcome.comparison.fields["state"] == "failed"
    assert sides == {}


def test_nothing_is_derived_for_a_run_that_is_not_over(shadow):
    outcome, sides = shadow({"status": "failed"}, snapshot={"status": "queued"})
    assert (outcome.stop.step, outcome.comparison.fields["executable"]) == ("classify", "true")
    assert "shadow" not in sides


def test_a_report_with_no_status_does_not_borrow_the_snapshots(shadow):
    assert shadow({})[1]["shadow"].status == "no_status_reported"


@pytest.mark.parametrize(("snapshot_minute", "expected"), [(1, 5), (9, 9)])
def test_the_side_takes_the_latest_time_of_its_inputs(shadow, snapshot_minute, expected):
    snapshot = {"observed_at": f"2026-03-01T10:0{snapshot_minute}:00Z"}
    _, sides = shadow({"minute": 5, "status": "completed"}, snapshot=snapshot)
    assert sides["shadow"].observed_at.isoformat() == f"2026-03-01T10:0{expected}:00+00:00"


def test_it_calls_only_ports_that_observe(shadow):
    system = System()
    outcome, _ = shadow({"status": "completed"}, system=system, task_id="task-1", plan_id="plan-1")
    assert [call[0] for call in system.calls] == ["load_run_snapshot", "load_task_status"]
    assert outcome.comparison.fields["task_status"] == "done"


def test_what_a_sandbox_says_is_filed_apart_from_real_evidence(shadow):
    outcome, sides = shadow({"status": "completed"}, sandbox=True)
    automations = {outcome.comparison.run.automation_id, *(side.run.automation_id for side in sides.values())}
    assert (automations, len(sides)) == ({"sandbox:deploy"}, 2)


def test_the_comparison_is_filed_even_when_the_connection_refuses_its_copy(shadow):
    system = System(write_shadow_comparison=raising(PortError(Fault.REFUSED)))
    outcome, sides = shadow({"status": "completed"}, system=system, write_comparisons=True)
    assert (outcome.state, outcome.stop.step, sides["shadow"].status) == ("failed", "write_comparison", "completed")


def test_reports_of_the_same_moment_give_one_answer_in_any_order():
    reports = [report(run_ref(), status=status) for status in ("completed", "failed", "blocked")]
    winners = {last_event(order, RunnerShadowBoundary.REPORTED).status for order in itertools.permutations(reports)}
    assert len(winners) == 1
