"""What every adapter owes the workflows. Each is built as the settings would build it, and used through the screen."""

import uuid

import pytest

from pilot.core import ports
from pilot.core.records import RunnerShadowEvent, SafeWorkflowStageRef, SafeWorkTaskRef
from pilot.durable import PortError
from pilot.durable.adapters.screen import ScreenedPorts
from pilot.durable.requests import AttemptOutcome
from tests.durable.adapters.backends import PostedData, ServiceByClass, ServiceOverHttp
from tests.durable.fakes import run_ref
from tests.support.site import wait_for

NINE_PORTS = [port for port in vars(ports).values() if getattr(port, "__module__", "") == ports.__name__]
AWKWARD = "a/b?c=%2F&d#é"
DRIVABLE = [ServiceOverHttp, ServiceByClass]
each_drivable = pytest.mark.parametrize("backend", DRIVABLE, indirect=True)


@pytest.fixture(params=[*DRIVABLE, pytest.param(PostedData, marks=pytest.mark.django_db)])
def backend(request):
    return request.param(request, project=f"p-{uuid.uuid4().hex[:8]}")


@pytest.fixture
def screened(backend):
    return ScreenedPorts(backend.connection, list)


def test_it_has_all_nine_ports(backend):
    methods = [name for port in NINE_PORTS for name in vars(port) if not name.startswith("_")]
    assert (len(NINE_PORTS), len(methods)) == (9, 15)
    assert [name for name in methods if not callable(getattr(backend.connection.adapter, name, None))] == []


def test_a_snapshot_is_of_the_run_that_was_asked_for(backend, screened):
    ref, other = (run_ref(run_id, project_id=backend.project) for run_id in (AWKWARD, "other"))
    backend.finish_run(ref, "failed")
    backend.finish_run(other, "completed")
    snapshot = screened.load_run_snapshot(ref)
    assert (snapshot.run.run_id, snapshot.status, snapshot.attempt_count) == (AWKWARD, "failed", 1)
    assert snapshot.observed_at is not None


def test_what_does_not_exist_is_not_found(backend, screened):
    project = {"project_id": backend.project}
    for load, ref in (
        (screened.load_run_snapshot, run_ref("none", **project)),
        (screened.load_task_status, SafeWorkTaskRef(**project, plan_id="none", task_id="none")),
        (
            screened.load_stage_status,
            SafeWorkflowStageRef(**project, chain_run_id="c", stage_ref="s", workflow_ref="w"),
        ),
    ):
        with pytest.raises(PortError, match="not_found"):
            load(ref)


def test_a_finished_task_and_stage_can_be_observed(backend, screened):
    task, stage = backend.finish_stage()
    assert screened.load_task_status(task).status == "completed"
    assert screened.load_task_status(task).refs["evidence_refs"] == (f"artifact:{task.task_id}",)
    assert screened.load_stage_status(stage).status == "done"


def test_the_current_chain_run_is_found_only_once_there_is_one(backend, screened):
    assert not screened.load_current_chain_run(backend.project, "hotfix").found
    backend.finish_chain("hotfix", "jira:AB-1")
    current = screened.load_current_chain_run(backend.project, "hotfix")
    assert current.found
    assert {"status": "completed", "input_ref": "jira:AB-1", "stage:patch": "done"}.items() <= current.fields.items()


def test_the_current_chain_run_is_that_of_the_intake_that_is_asked_for(backend, screened):
    intakes = ["jira:AB-1", "ticket:é%41"]
    for input_ref in intakes:
        backend.finish_chain("hotfix", input_ref)
    found = [screened.load_current_chain_run(backend.project, "hotfix", input_ref=ref) for ref in intakes]
    assert [current.fields["input_ref"] for current in found] == intakes


def test_a_comparison_or_an_event_written_twice_is_kept_once(backend, screened):
    ref = run_ref(project_id=backend.project)
    event = RunnerShadowEvent(boundary="runner_claimed", run=ref, observed_at="2026-03-01T10:00:00Z")
    for _ in range(2):
        screened.write_shadow_comparison(ref, {"state": "completed"})
        backend.connection.adapter.record_runner_shadow_event(event)
    assert backend.comparisons() == [{"state": "completed"}]
    assert backend.count_events() == 1


@each_drivable
def test_a_claim_and_its_completion_can_each_be_repeated_but_not_taken_over(backend, screened):
    ref = run_ref(project_id=backend.project)
    backend.jobs.call("submit_run", ref=ref.model_dump(), manual=True)
    claim = screened.claim_run(ref, "first")
    assert screened.claim_run(ref, "first") == claim
    with pytest.raises(PortError, match="refused"):
        screened.claim_run(ref, "second")
    with pytest.raises(PortError, match="refused"):
        screened.complete_attempt(ref, AttemptOutcome(status="failed", claim_id="not-the-claim"))
    outcome = AttemptOutcome(status="completed", claim_id=claim.claim_token, evidence_refs=["log:1"])
    done = screened.complete_attempt(ref, outcome)
    assert screened.complete_attempt(ref, outcome) == done
    assert (done.status, done.attempt_count, done.evidence_refs) == ("completed", 1, ("log:1",))


@each_drivable
def test_a_stage_is_compiled_once_and_runs_only_when_released_and_activated(backend, screened):
    first, second = screened.resolve_chain_stages(backend.project, "hotfix").stages
    compiled, again = (screened.compile_stage(backend.project, "hotfix", first, "jira:AB-1", []) for _ in range(2))
    plan_id = compiled.plan_id
    assert again == compiled
    assert screened.compile_stage(backend.project, "hotfix", first, "jira:AB-2", []).plan_id != plan_id
    assert screened.observe_stage_plan_status(plan_id).status == "planned"
    assert not screened.observe_git_ops("hotfix").ready
    for _ in range(2):
        screened.release_compiled_tasks(plan_id)
        screened.activate_work_plan(plan_id)
    wait_for(lambda: screened.observe_stage_plan_status(plan_id).status == "done")
    assert screened.carry_forward_outputs(plan_id, second.stage_ref).task_ids == compiled.task_ids
    git_ops = screened.observe_git_ops("hotfix", project_id=backend.project, input_ref="jira:AB-1")
    assert git_ops.metadata["input_ref"] == "jira:AB-1"


@pytest.mark.django_db
@pytest.mark.parametrize("backend", [PostedData], indirect=True)
def test_posted_data_cannot_be_driven_even_without_the_screen(backend):
    adapter = backend.connection.adapter
    for change in (
        lambda: adapter.claim_run(run_ref(), "runner"),
        lambda: adapter.complete_attempt(run_ref(), AttemptOutcome(status="completed")),
        lambda: adapter.compile_stage("p", "c", None, "jira:AB-1", []),
        lambda: adapter.release_compiled_tasks("plan"),
        lambda: adapter.activate_work_plan("plan"),
    ):
        with pytest.raises(PortError, match="not_a_sandbox"):
            change()
