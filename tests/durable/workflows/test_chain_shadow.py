import itertools

import pytest

from pilot.core.comparison.judge import compare_observations
from pilot.core.records import SafeStageCompileOutcome, SafeStageSnapshot
from pilot.durable import ChainShadowRequest, HttpAdapter
from tests.durable.fakes import System, raising, statuses
from tests.durable.support import TOKEN
from tests.support.site import wait_for


@pytest.fixture
def chain(execute):
    def run(system, **more):
        values = {"project_id": "shop", "chain_ref": "release", "input_ref": "jira:SHOP-1", **more}
        entry = execute(ChainShadowRequest, system, **values)
        return entry.outcome, {side.side: side for side in entry.sides}

    return run


def plan_says(*answers):
    """The answers in turn, and then the last one for ever."""
    remaining = itertools.chain(answers, itertools.repeat(answers[-1]))

    def port(plan_id):
        if isinstance(answer := next(remaining), Exception):
            raise answer
        return answer, {"task": answer}

    return port


def stage_states(outcome):
    return [stage.state for stage in outcome.stages]


def test_a_stage_starts_only_after_the_one_before_is_done_and_gets_its_outputs(chain):
    system = System(observe_stage_plan_status=plan_says("active", "done"), load_stage_status=None)
    outcome, sides = chain(system, write_comparisons=True)
    start, poll = ["compile_stage", "release_compiled_tasks", "activate_work_plan"], "observe_stage_plan_status"
    assert [call[0] for call in system.calls] == [
        *["resolve_chain_stages", *start, poll, poll, "carry_forward_outputs", *start, poll],
        *["observe_git_ops", "load_current_chain_run", "write_shadow_comparison"],
    ]
    assert [call[-1] for call in system.called("compile_stage")] == [[], ["out-of-plan-build"]]
    assert (outcome.state, outcome.comparison.fields["current_found"]) == ("completed", "false")
    run = sides["shadow"].run
    assert (list(sides), run.automation_id, run.run_id) == (["shadow"], "chain:release", "jira:SHOP-1")


def test_a_finished_plan_is_not_enough_while_its_stage_still_runs(chain):
    system = System(load_stage_status=lambda ref: SafeStageSnapshot(ref=ref, status="running"))
    outcome, sides = chain(system, stage_timeout_seconds=0.2)
    assert (stage_states(outcome), sides["shadow"].status) == (["timed_out", "skipped"], "timeout")
    assert outcome.trace[4].failure_category == "timeout"
    assert len(system.called("compile_stage")) == 1


def test_a_blocked_stage_names_itself_and_what_to_do_and_gitops_is_still_observed(chain):
    def blocked(ref):
        return SafeStageSnapshot(ref=ref, status="blocked", blocked_reason="Needs approval", next_action="Approve it")

    outcome, sides = chain(System(load_stage_status=blocked))
    assert outcome.stop.model_dump() == {
        "stage": "build",
        "step": "await_stage",
        "reason": "Needs approval",
        "next_action": "Approve it",
    }
    assert {"ship/compile_stage=skipped", "observe_gitops=ok"} <= set(statuses(outcome))
    assert [(step.step_id, step.status) for step in sides["shadow"].steps] == [
        ("build", "blocked"),
        ("ship", "skipped"),
    ]


def test_a_failed_stage_skips_everything_but_the_comparison(chain):
    outcome, sides = chain(System(observe_stage_plan_status=plan_says("failed")))
    assert [step.status for step in outcome.trace[4:]] == ["failed", *["skipped"] * 6, "ok", "ok"]
    assert (outcome.state, sides["shadow"].status) == ("failed", "failed")


def test_a_port_that_breaks_is_not_mistaken_for_a_chain_that_failed(chain):
    current = {"status": "failed"}, True
    outcome, sides = chain(System(activate_work_plan=raising(KeyError()), load_current_chain_run=lambda *_: current))
    assert (outcome.stop.stage, outcome.stop.step) == ("build", "activate_plan")
    assert stage_states(outcome) == ["interrupted", "skipped"]
    assert (sides, outcome.comparison.fields["status"]) == ({}, "workflow_error")


def test_a_chain_whose_current_run_cannot_be_read_files_nothing(chain):
    outcome, sides = chain(System(load_current_chain_run=raising(ConnectionError())))
    assert (outcome.state, sides) == ("failed", {})


def test_gitops_of_another_intake_is_not_judged(chain):
    theirs = False, "", "", "", {"input_ref": "jira:X-2"}
    current = {"status": "completed", "gitops_ready": "true"}, True
    _, sides = chain(System(observe_git_ops=lambda _: theirs, load_current_chain_run=lambda *_: current))
    assert compare_observations(sides["current"], sides["shadow"]).verdict == "match"


def test_a_poll_that_misses_is_tried_again_but_not_for_ever(chain):
    assert chain(System(observe_stage_plan_status=plan_says(ConnectionError(), "done")))[0].state == "completed"
    system = System(observe_stage_plan_status=plan_says(ConnectionError()))
    assert chain(system)[0].trace[4].failure_category == "runner_unavailable"
    assert len(system.called("observe_stage_plan_status")) == 5


@pytest.mark.parametrize(
    ("system", "step"),
    [
        (System(stages=()), "resolve_stages"),
        (System(stages=("build", "build")), "resolve_stages"),
        (System(compile_stage=lambda *_: SafeStageCompileOutcome(plan_id="the-same")), "compile_stage"),
    ],
)
def test_a_chain_that_would_pass_without_running_fails(chain, system, step):
    outcome, _ = chain(system)
    assert (outcome.state, outcome.stop.step) == ("failed", step)


def test_gitops_that_is_not_ready_blocks_the_chain(chain):
    outcome, sides = chain(System(observe_git_ops=lambda _: (False, "", "retrying", "Checks are red", {})))
    assert (outcome.stop.reason, sides["shadow"].status) == ("Checks are red", "blocked")


def test_a_current_run_for_another_intake_is_not_compared(chain):
    _, sides = chain(System(load_current_chain_run=lambda *_: ({"status": "completed", "input_ref": "jira:X-2"}, True)))
    assert list(sides) == ["shadow"]


@pytest.mark.parametrize("status", ["Running", "in-progress"])
def test_a_current_run_that_is_still_in_flight_is_not_frozen_as_a_side(chain, status):
    outcome, sides = chain(System(load_current_chain_run=lambda *_: ({"status": status}, True)))
    assert (list(sides), sides["shadow"].status, outcome.stop.step) == (
        ["shadow"],
        "completed",
        "load_current_chain_run",
    )


@pytest.mark.parametrize(
    ("ports", "current", "verdict"),
    [
        ({}, {"status": "completed", "gitops_ready": "true", "stage:ship": "done", "stage:build": "ok"}, "match"),
        ({}, {"status": "completed", "gitops_ready": "false"}, "mismatch"),
        ({}, {"status": "completed", "stage:build": "done"}, "mismatch"),
        ({"observe_git_ops": None}, {"status": "completed", "gitops_ready": "true"}, "mismatch"),
        ({"observe_stage_plan_status": plan_says("failed")}, {"status": "failed", "gitops_ready": "false"}, "match"),
    ],
)
def test_a_chain_is_judged_on_its_status_its_stages_and_gitops(chain, ports, current, verdict):
    _, sides = chain(System(**ports, load_current_chain_run=lambda *_: (current, True)))
    assert compare_observations(sides["current"], sides["shadow"]).verdict == verdict


def test_the_largest_answers_still_fit_in_a_comparison(chain):
    crowd = {f"{number:03}".ljust(190 + number % 11, "k"): "v" * 512 for number in range(100)}
    system = System(
        compile_stage=lambda *_: SafeStageCompileOutcome(plan_id="p" * 200),
        resolve_chain_stages=lambda *_: [{"stage_ref": "s" * 200, "workflow_ref": "w"}],
        observe_git_ops=lambda _: (True, "", "", "", crowd),
        load_current_chain_run=lambda *_: (crowd, True),
    )
    outcome, sides = chain(system)
    assert (outcome.state, sides["current"].status) == ("completed", "no_status_reported")


def test_a_cancelled_chain_stops_calling_and_still_compares(engine, chain):
    def cancel_while_active(plan_id):
        engine.journal.cancel("to-cancel")
        return "active", {}

    system = System(observe_stage_plan_status=cancel_while_active)
    outcome, sides = chain(system, workflow_id="to-cancel")
    assert (outcome.state, stage_states(outcome), sides) == ("cancelled", ["interrupted", "skipped"], {})
    assert [call[0] for call in system.calls[-2:]] == ["load_stage_status", "load_current_chain_run"]


def test_a_chain_in_the_job_service_agrees_with_the_services_own_run_of_it(chain, jobs):
    names = {"project_id": "chains", "chain_ref": "hotfix"}
    jobs.call("start_chain", **names, input_ref="jira:SHOP-1")
    wait_for(lambda: jobs.call("load_current_chain_run", **names)["fields"]["status"] == "completed")
    _, sides = chain(HttpAdapter(jobs.url, TOKEN), **names)
    assert (sides["shadow"].status, sides["current"].status) == ("completed", "completed")
    assert sides["shadow"].steps == sides["current"].steps
    assert [step.step_id for step in sides["current"].steps] == ["patch", "review"]
