import pytest

from pilot.core.errors import RefusedError
from pilot.core.records import DurableAttemptOutcome, DurableRunSnapshot
from pilot.durable import Connection, HttpAdapter, TestExecutionRequest
from tests.durable.fakes import UNSAFE, System, run_ref, statuses
from tests.durable.support import TOKEN


def test_the_attempt_is_completed_with_the_token_of_its_own_claim(execute):
    system = System()
    outcome = DurableAttemptOutcome(status="completed", claim_id="someone-elses", evidence_refs=["log:1"])
    entry = execute(TestExecutionRequest, system, run=run_ref(), outcome=outcome)
    [(_, runner_id)], [(_, sent)] = system.called("claim_run"), system.called("complete_attempt")
    assert (sent.claim_id, sent.runner_id, sent.evidence_refs) == ("claim-9", runner_id, ("log:1",))
    assert (entry.outcome.state, entry.origin) == ("completed", "sandbox")
    assert [(side.run.automation_id, side.status, side.attempt_count) for side in entry.sides] == [
        ("sandbox:deploy", "completed", 2)
    ] * 2


def test_claiming_another_run_fails_and_completes_nothing(execute):
    other = DurableRunSnapshot(run=run_ref("other"), status="running")
    system = System(snapshot={"status": "failed"}, claim_run=lambda *_: (other, "claim-1"))
    entry = execute(TestExecutionRequest, system, run=run_ref())
    assert statuses(entry.outcome)[1:3] == ["claim_run=failed", "complete_attempt=skipped"]
    assert system.called("complete_attempt") == []
    assert (entry.sides, entry.outcome.has_result) == ([], False)


def test_an_unsafe_outcome_is_refused_even_if_it_skipped_validation(execute):
    system = System()
    outcome = DurableAttemptOutcome.model_construct(status="completed", safe_summary=UNSAFE)
    with pytest.raises(RefusedError, match="url"):
        execute(TestExecutionRequest, system, run=run_ref(), outcome=outcome)
    assert system.calls == []


@pytest.mark.parametrize(("category", "sent"), [("quota", 1), ("unlisted", 0)])
def test_only_a_category_of_the_project_reaches_the_port(execute, category, sent):
    system = System()
    execute(TestExecutionRequest, system, run=run_ref(), outcome={"status": "failed", "failure_category": category})
    assert len(system.called("complete_attempt")) == sent


def test_a_live_connection_is_refused_at_the_start(execute):
    with pytest.raises(RefusedError, match="not_a_sandbox"):
        execute(TestExecutionRequest, System(), run=run_ref(), sandbox=False)


def test_a_connection_that_lost_its_mark_after_the_start_is_not_called(engine):
    system = System()
    engine.connections["unmarked"] = Connection(system)
    engine.enqueue({"late": TestExecutionRequest(connection="unmarked", run=run_ref())})
    assert "not marked as a sandbox" in engine.result("late").stop.reason
    assert system.calls == []


def test_the_job_service_holds_a_run_that_skipped_its_review(execute, jobs):
    ref = run_ref("skips-review")
    jobs.call("submit_run", ref=ref.model_dump(), manual=True)
    outcome = {"status": "verifying", "verifier_result_refs": ["tests:1"]}
    entry = execute(TestExecutionRequest, HttpAdapter(jobs.url, TOKEN), run=ref, outcome=outcome)
    assert statuses(entry.outcome)[3:5] == ["observe_review=blocked", "observe_verifier=ok"]
    assert [(side.status, side.failure_category) for side in entry.sides] == [("blocked", "verification_required")] * 2
