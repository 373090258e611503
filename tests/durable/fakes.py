"""A scripted system that offers every port, and remembers each call."""

from pilot.core.records import (
    DurableRunSnapshot,
    SafeAutomationRunRef,
    SafeChainStagePlan,
    SafeStageCompileOutcome,
    SafeStageSnapshot,
    SafeTaskSnapshot,
)

MARKER = "MARKER7f3a"
UNSAFE = f"https://example.invalid/{MARKER}"


def run_ref(run_id="r1", **more):
    return SafeAutomationRunRef(**{"project_id": "shop", "automation_id": "deploy", "run_id": run_id, **more})


def statuses(outcome):
    return [f"{step.stage}/{step.activity}={step.status}".lstrip("/") for step in outcome.trace]


def raising(error):
    def port(*_):
        raise error

    return port


class System:
    """Keyword arguments replace ports; None takes one away."""

    def __init__(self, stages=("build", "ship"), snapshot=None, **ports):
        self.calls = []
        self.stages = stages
        self.snapshot = {"status": "completed", "attempt_count": 1, **(snapshot or {})}
        self.ports = ports

    def __getattr__(self, name):
        port = self.ports[name] if name in self.ports else getattr(type(self), f"_{name}").__get__(self)
        if port is None:
            raise AttributeError(name)

        def remembered(*arguments):
            self.calls.append((name, *arguments))
            return port(*arguments)

        return remembered

    def called(self, name):
        return [call[1:] for call in self.calls if call[0] == name]

    def _load_run_snapshot(self, ref):
        return DurableRunSnapshot(run=ref, **self.snapshot)

    def _load_task_status(self, ref):
        return SafeTaskSnapshot(ref=ref, status="done")

    def _claim_run(self, ref, runner_id):
        return DurableRunSnapshot(run=ref, status="running", attempt_count=2, runner_id=runner_id), "claim-9"

    def _complete_attempt(self, ref, outcome):
        return {**outcome.model_dump(), "run": ref, "attempt_count": 2}

    def _resolve_chain_stages(self, project_id, chain_ref):
        return [SafeChainStagePlan(stage_ref=stage, workflow_ref=f"wf-{stage}") for stage in self.stages]

    def _compile_stage(self, project_id, chain_ref, stage, input_ref, carried):
        return SafeStageCompileOutcome(plan_id=f"plan-{stage.stage_ref}", task_ids=[f"task-{stage.stage_ref}"])

    def _release_compiled_tasks(self, plan_id):
        pass

    def _activate_work_plan(self, plan_id):
        pass

    def _observe_stage_plan_status(self, plan_id):
        return "done", {"task": "done"}

    def _load_stage_status(self, ref):
        return SafeStageSnapshot(ref=ref, status="completed")

    def _carry_forward_outputs(self, from_plan_id, to_stage_ref):
        return [f"out-of-{from_plan_id}"]

    def _observe_git_ops(self, chain_ref):
        return True, "pr:7", "", "", {"branch": "main"}

    def _load_current_chain_run(self, project_id, chain_ref):
        return {}, False

    def _write_shadow_comparison(self, run_ref, fields):
        pass
