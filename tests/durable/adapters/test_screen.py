"""Whatever a port raises or returns, none of it is kept unless it is safe."""

import logging

import pytest

from pilot.core.errors import RefusedError
from pilot.core.records import DurableRunSnapshot, SafeChainStagePlan
from pilot.durable import (
    ChainShadowRequest,
    Connection,
    Engine,
    MemoryJournal,
    PortError,
    RunShadowRequest,
    TestExecutionRequest,
)
from pilot.durable.adapters.screen import ScreenedPorts
from pilot.durable.requests import AttemptOutcome
from tests.durable.fakes import MARKER, UNSAFE, System, raising, run_ref

REQUESTS = {
    "run": lambda name: RunShadowRequest(connection=name, run=run_ref(task_id="t"), plan_id="p"),
    "test": lambda name: TestExecutionRequest(connection=name, run=run_ref()),
    "chain": lambda name: ChainShadowRequest(connection=name, project_id="shop", chain_ref="c", input_ref="jira:AB-1"),
}
UNCHECKED = DurableRunSnapshot.model_construct(run=run_ref(), status="ok", safe_summary=UNSAFE)
# Port: the workflow that calls it, and an answer with the marker where it must not be.
PORTS = {
    "load_run_snapshot": ("run", UNCHECKED),
    "load_task_status": ("run", {"ref": {}, "status": "ok", "refs": {UNSAFE: []}}),
    "claim_run": ("test", ({"run": run_ref(), "status": "ok"}, f"token={MARKER}")),
    "complete_attempt": ("test", {"run": run_ref(), "status": "ok", MARKER: "an unknown key"}),
    "resolve_chain_stages": ("chain", [SafeChainStagePlan.model_construct(stage_ref=UNSAFE, workflow_ref="w")]),
    "compile_stage": ("chain", {"plan_id": "p", "task_ids": [f"two words {MARKER}"]}),
    "release_compiled_tasks": ("chain", None),
    "activate_work_plan": ("chain", None),
    "observe_stage_plan_status": ("chain", ("done", {"task": f"/home/{MARKER}/work"})),
    "load_stage_status": ("chain", {"ref": {}, "status": "blocked", "blocked_reason": f"line\n{MARKER}"}),
    "carry_forward_outputs": ("chain", MARKER),
    "observe_git_ops": ("chain", (True, UNSAFE, "", "", {})),
    "load_current_chain_run": ("chain", ({"owner": f"{MARKER}@example.invalid"}, True)),
    "write_shadow_comparison": ("chain", None),
}


class BrokenJournal(MemoryJournal):
    def write(self, entry):
        if entry.workflow_id == "journal":
            raise RuntimeError(MARKER)
        super().write(entry)


def test_a_marker_raised_or_returned_by_any_port_is_in_no_table_and_no_log(tmp_path, capfd, caplog):
    cases = {"journal": ("run", System())}
    for port, (workflow, answer) in PORTS.items():
        cases[f"{port}.raises"] = workflow, System(**{port: raising(RuntimeError(MARKER))})
        if answer:
            cases[f"{port}.returns"] = workflow, System(**{port: lambda *_, answer=answer: answer})
    for error in (SystemExit(MARKER), RefusedError(MARKER, MARKER, MARKER)):
        cases[type(error).__name__] = "run", System(load_run_snapshot=raising(error))
    cases["category"] = "run", System(load_run_snapshot=lambda r: {"run": r, "status": "x", "failure_category": MARKER})
    connections = {name: Connection(system, True, True) for name, (_, system) in cases.items()}

    logger = logging.getLogger("pilot.durable")
    logger.addHandler(caplog.handler)
    with Engine.sqlite(tmp_path / "engine.sqlite3", connections=connections, journal=BrokenJournal()) as engine:
        for name, (workflow, _) in cases.items():
            engine.submit(REQUESTS[workflow](name), name)
        with pytest.raises(RefusedError, match="workflow_broke"):
            engine.result("journal")
        states = {name: engine.result(name).state for name in cases if name != "journal"}
    logger.removeHandler(caplog.handler)

    assert set(states.values()) == {"failed"}
    history = b"".join(file.read_bytes() for file in tmp_path.iterdir())
    log = caplog.text + repr([vars(record) for record in caplog.records]) + "".join(capfd.readouterr())
    assert b"bad_answer" in history
    assert "'port': 'claim_run', 'exception': 'RuntimeError'" in log
    assert MARKER not in history.decode("latin-1") + log + repr(engine.journal.filings) + repr(engine.journal.progress)


@pytest.mark.parametrize(
    ("port", "arguments"),
    [
        ("claim_run", (run_ref(), "runner")),
        ("complete_attempt", (run_ref(), AttemptOutcome(status="completed"))),
        ("compile_stage", ("shop", "c", SafeChainStagePlan(stage_ref="s", workflow_ref="w"), "jira:AB-1", [])),
        ("release_compiled_tasks", ("plan",)),
        ("activate_work_plan", ("plan",)),
        ("carry_forward_outputs", ("plan", "stage")),
    ],
)
def test_a_port_that_changes_a_system_is_called_only_in_a_sandbox(port, arguments):
    system = System()
    with pytest.raises(PortError, match="not_a_sandbox"):
        getattr(ScreenedPorts(Connection(system), list), port)(*arguments)
    assert system.calls == []
    getattr(ScreenedPorts(Connection(system, sandbox=True), list), port)(*arguments)
    assert len(system.calls) == 1


@pytest.mark.parametrize(
    ("port", "arguments"),
    [
        ("complete_attempt", (run_ref(), AttemptOutcome.model_construct(status="completed", evidence_refs=[UNSAFE]))),
        ("load_run_snapshot", (run_ref().model_copy(update={"trace_id": UNSAFE}),)),
        ("activate_work_plan", (UNSAFE,)),
        ("write_shadow_comparison", (run_ref(), {"link": UNSAFE})),
    ],
)
def test_unsafe_input_never_reaches_a_port(port, arguments):
    system = System()
    with pytest.raises(PortError, match="bad_input") as raised:
        getattr(ScreenedPorts(Connection(system, sandbox=True), list), port)(*arguments)
    assert system.calls == []
    assert raised.value.__context__ is None
