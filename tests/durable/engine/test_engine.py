import json
import re
import sqlite3
import subprocess
import sys
import tempfile
import threading
from datetime import UTC, datetime, timedelta

import pytest
import sqlalchemy

from pilot.core.errors import RefusedError
from pilot.durable import ChainShadowRequest, Connection, Engine, MemoryJournal, RunShadowRequest
from pilot.durable.adapters.faults import StoreBusyError
from tests.durable.fakes import System, run_ref
from tests.durable.support import ROOT

SHADOW = RunShadowRequest(connection="system", run=run_ref())


def test_the_engine_needs_no_django():
    code = "import sys; from pilot.durable import Engine; Engine.memory().close(); sys.exit('django' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)


def test_no_engine_is_built_while_the_pilot_is_disabled(monkeypatch, tmp_path):
    monkeypatch.setenv("PILOT_DURABLE_ENABLED", "false")
    for build in (Engine.memory, lambda: Engine.sqlite(tmp_path / "e"), lambda: Engine.postgres("postgresql:///e")):
        with pytest.raises(RefusedError, match="durable_disabled"):
            build()
    assert list(tmp_path.iterdir()) == []


def test_a_memory_engine_runs_only_between_start_and_close_and_leaves_nothing(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    engine = Engine.memory(connections={"system": Connection(System())})
    with pytest.raises(RefusedError, match="engine_not_started"):
        engine.submit(SHADOW)
    with engine:
        assert engine.result(engine.submit(SHADOW)).trace[0].status == "ok"
        with pytest.raises(RefusedError, match="engine_running"):
            Engine.sqlite(tmp_path / "second").start()
    with pytest.raises(RefusedError, match="engine_closed"):
        engine.start()
    assert list(tmp_path.iterdir()) == []


def test_a_chain_that_was_closed_on_resumes_on_the_next_engine(tmp_path):
    polled = threading.Event()
    first = System(observe_stage_plan_status=lambda _: (polled.set(), ("active", {}))[1])
    second = System()
    request = ChainShadowRequest(connection="system", project_id="shop", chain_ref="c", input_ref="jira:AB-1")
    path = tmp_path / "new folder?" / "engine.sqlite3"
    with Engine.sqlite(path, connections={"system": Connection(first, sandbox=True)}) as engine:
        workflow_id = engine.submit(request)
        assert polled.wait(60)
    with Engine.sqlite(path, connections={"system": Connection(second, sandbox=True)}) as engine:
        assert engine.result(workflow_id).state == "completed"
    assert [[call[2].stage_ref for call in one.called("compile_stage")] for one in (first, second)] == [
        ["build"],
        ["ship"],
    ]
    assert path.stat().st_mode & 0o077 == 0


def test_an_id_runs_once_a_bad_connection_costs_only_its_own_work_and_old_history_goes(monkeypatch):
    class BusyOnce(MemoryJournal):
        busy = True

        def write(self, entry):
            if self.busy:
                self.busy = False
                raise StoreBusyError
            super().write(entry)

    configured = {"missing": {"adapter": "no.such.Adapter"}, "theirs": {"adapter": "a.B", "projects": ["other"]}}
    monkeypatch.setenv("PILOT_CONNECTIONS", json.dumps(configured))
    system = System()
    with Engine.memory(connections={"system": Connection(system)}, journal=BusyOnce()) as engine:
        # One id is one run, and a busy database only delays it.
        for _ in range(2):
            assert len(engine.result(engine.submit(SHADOW, "once")).trace) == 8
        assert (len(system.calls), list(engine.journal.filings)) == (1, ["once"])

        broken = engine.result(engine.submit(SHADOW.model_copy(update={"connection": "missing"})))
        assert "could not load its adapter" in broken.stop.reason
        for name in ("theirs", "unheard-of"):
            with pytest.raises(RefusedError, match="unknown_connection"):
                engine.submit(SHADOW.model_copy(update={"connection": name}))

        now = datetime.now(UTC)
        assert engine.forget_finished(now - timedelta(hours=1), limit=10) == 0
        assert engine.statuses(["once"]) == {"once": "finished"}
        assert engine.forget_finished(now + timedelta(hours=1), limit=10) == 2
        assert engine.statuses(["once"]) == {}


def test_an_adapter_that_hangs_times_out():
    over = threading.Event()
    hanging = Connection(System(load_run_snapshot=lambda _: over.wait(60)), timeout_seconds=0.1)
    with Engine.memory(connections={"system": hanging}) as engine:
        outcome = engine.result(engine.submit(SHADOW), timeout_seconds=30)
    over.set()
    assert (outcome.state, outcome.trace[0].failure_category) == ("failed", "timeout")


def test_a_fault_that_costs_only_one_checkpoint_does_not_break_the_workflow():
    faults = [sqlite3.OperationalError("database or disk is full")]
    system = System()
    with Engine.memory(connections={"system": Connection(system)}) as engine:

        @sqlalchemy.event.listens_for(engine._database, "do_execute")
        def fail_once(cursor, statement, *_):
            if faults and re.match(r"INSERT INTO \S*operation_outputs", statement):
                raise faults.pop()

        assert engine.result(engine.submit(SHADOW)).trace[0].status == "ok"
    assert len(system.called("load_run_snapshot")) == 2
