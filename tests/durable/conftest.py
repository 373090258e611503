import json
import uuid

import pytest

from pilot.durable import Connection, Engine, MemoryJournal
from tests.durable import support


@pytest.fixture(scope="package")
def jobs(tmp_path_factory):
    with support.job_service(tmp_path_factory.mktemp("jobs"), "--lease-seconds", "30") as service:
        yield service


@pytest.fixture
def sandbox(monkeypatch):
    """Settings with a sandbox and a live connection, for tests in which no worker calls them."""
    connections = {"staging": {"adapter": "a.B", "sandbox": True}, "live": {"adapter": "a.B", "projects": ["shop"]}}
    monkeypatch.setenv("PILOT_CONNECTIONS", json.dumps(connections))


@pytest.fixture(scope="module")
def engine():
    with Engine.memory(journal=MemoryJournal(failure_categories=["quota"])) as running:
        yield running


@pytest.fixture
def execute(engine):
    """Runs a request to its end on a connection to `system`, and gives what was filed."""

    def run(request_type, system, *, sandbox=True, write_comparisons=False, workflow_id="", **values):
        name = f"system-{uuid.uuid4().hex}"
        engine.connections[name] = Connection(system, sandbox=sandbox, write_comparisons=write_comparisons)
        workflow_id = engine.submit(request_type(connection=name, **values), workflow_id)
        outcome = engine.result(workflow_id)
        entry = engine.journal.filings[workflow_id]
        assert entry.outcome == outcome
        assert outcome.trace[-1].activity == "write_comparison"
        return entry

    return run
