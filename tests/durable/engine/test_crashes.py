"""Engines in real processes, killed with SIGKILL."""

import os
import shutil
import sqlite3
import subprocess
import sys
from collections import Counter
from contextlib import closing
from pathlib import Path

from pilot.durable import Connection, Engine, Outcome
from tests.durable.fakes import System, statuses
from tests.durable.support import ROOT

KILLED_MID_CHAIN = """
import os, sys
from pilot.durable import ChainShadowRequest, Connection, Engine
from tests.durable.fakes import System

die = lambda plan_id: os.kill(os.getpid(), 9) if plan_id == "plan-ship" and sys.argv[2] == "die" else None
system = System(activate_work_plan=die)
with Engine.sqlite(sys.argv[1], connections={"system": Connection(system, sandbox=True)}) as engine:
    for name in sys.argv[3:]:
        request = ChainShadowRequest(connection="system", project_id="shop", chain_ref="c", input_ref="jira:AB-1")
        outcome = engine.result(engine.submit(request, name))
        print(outcome.state, *(call[0] for call in system.calls if call[0].startswith(("compile", "observe_git"))))
        system.calls.clear()
"""


def python(*arguments, cwd=ROOT):
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, (cwd, ROOT)))}
    command = [sys.executable, *arguments]
    return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=240)


def test_a_chain_killed_at_every_step_finishes_with_no_stage_compiled_twice(jobs, tmp_path):
    done = python("-m", "tests.durable.engine.crashing", tmp_path, jobs.url)
    outcome = Outcome.model_validate_json(done.stdout)
    assert (outcome.state, [stage.state for stage in outcome.stages]) == ("completed", ["done", "done"])
    assert len(set(statuses(outcome))) == len(outcome.trace) == 13

    # Each call was heard twice: once by the worker that died on it, and once by the next. No later worker repeated it.
    calls = Counter((tmp_path / "calls").read_text().splitlines())
    assert {count for call, count in calls.items() if "_status" not in call} == {2}
    assert len(list(tmp_path.glob("killed *"))) == len(calls) + 2 == 17
    plans = (
        "SELECT stage_ref, count(*) FROM plans JOIN runs USING (plan_id) WHERE plans.project_id = 'crashes' GROUP BY 1"
    )
    assert dict(jobs.rows(plans)) == {"patch": 1, "review": 1}


def test_a_pending_workflow_resumes_after_a_code_change(tmp_path):
    history = tmp_path / "engine.sqlite3"
    assert python("-c", KILLED_MID_CHAIN, history, "die", "old").returncode == -9

    # The next release: every line has moved, and new chains take one more checkpoint before their first stage.
    release = tmp_path / "next"
    shutil.copytree(ROOT / "pilot", release / "pilot")
    engine_code = release / "pilot/durable/engine/engine.py"
    engine_code.write_text(
        engine_code.read_text().replace("        request = REQUESTS", "        # New.\n        request = REQUESTS")
    )
    chain_code = release / "pilot/durable/workflows/chain_shadow.py"
    anchor = "        plans = _resolve(flow, request)\n"
    new_step = '        if flow.patched("early-look"):\n            _observe_git_ops(flow, request)\n'
    chain_code.write_text(chain_code.read_text().replace(anchor, anchor + new_step))

    resumed = python("-c", KILLED_MID_CHAIN, history, "live", "old", "new", cwd=release)
    assert resumed.stdout.splitlines() == [
        "completed observe_git_ops",
        "completed observe_git_ops compile_stage compile_stage observe_git_ops",
    ]


def test_a_chain_left_pending_by_the_first_release_still_resumes(tmp_path):
    """The fixture is a dump of the history after KILLED_MID_CHAIN. It is never made anew."""
    path = tmp_path / "engine.sqlite3"
    with closing(sqlite3.connect(path)) as db:
        db.executescript((Path(__file__).parent / "pending_chain.sql").read_text())
    system = System()
    with Engine.sqlite(path, connections={"system": Connection(system, sandbox=True)}) as engine:
        assert engine.result("old").state == "completed"
    assert system.calls[0] == ("activate_work_plan", "plan-ship")
