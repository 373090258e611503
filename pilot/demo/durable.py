"""The durable shadow at work on the example job service, which loses one report and claims one run twice."""

import json
import os
import secrets
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from django.conf import settings

from pilot.access.schemas import NewToken
from pilot.access.services.projects import ensure_project
from pilot.access.services.tokens import create_token
from pilot.core.actor import LOCAL
from pilot.core.roles import Role
from pilot.demo.users import DemoUsers
from pilot.durable.requests import Kind
from pilot.durable.schemas import NewExecution
from pilot.durable.services import start_execution
from pilot.intake.services import submit_intake
from pilot.outgoing.clients import http_client
from pilot.runs.automations.schemas import ProjectPatch
from pilot.runs.automations.services import configure_project
from pilot.storage.transactions import write_transaction

PROJECT = "job-service"

Call = Callable[..., dict[str, Any]]

_CHAINS = {"release": "JOBS-101", "migration": "JOBS-102", "nightly": "JOBS-103", "soak": "JOBS-104"}
_RUNS: dict[str, dict[str, str]] = {
    **{f"export-{number:02}": {"script": "verify" if number % 3 == 0 else "succeed"} for number in range(1, 10)},
    "export-10": {"script": "fail"},
    "export-11": {"script": "skip_review"},
    "export-12-lost-report": {"fault": "lose_report"},
    "export-13-claimed-twice": {"fault": "double_claim"},
}


def fill(users: DemoUsers) -> None:
    with write_transaction():
        project = ensure_project(PROJECT)
    configure_project(users.reviewer, project, ProjectPatch.model_validate({"defaults": {"shadow_source": "durable"}}))
    for ticket in _CHAINS.values():
        submit_intake(users.operator, {"project_id": PROJECT, "kind": "jira_issue_key", "ticket_key": ticket})


@contextmanager
def beside(users: DemoUsers, url: str) -> Iterator[None]:
    """The service reports to the demo over HTTP, and is its sandbox connection `job-service`."""
    token = secrets.token_hex(16)
    tokens = {
        "JOB_SERVICE_TOKEN": token,
        "PILOT_TOKEN": create_token(LOCAL, NewToken(owner="job-service", role=Role.REPORTER, projects=(PROJECT,))),
    }
    command = [sys.executable, "-m", "job_service", "--db", str(settings.PILOT.home / "job-service.sqlite3")]
    command += ["--port", "0", "--lease-seconds", "3", "--pilot", url, "--stop-with-parent"]
    # Its complaints while the server is still starting would only alarm.
    output: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    examples = settings.PILOT_ASSETS / "examples"
    with subprocess.Popen(command, cwd=examples, env=os.environ | tokens, **output) as service:
        try:
            assert service.stdout
            address = service.stdout.readline().strip()
            os.environ["PILOT_CONNECTIONS"] = json.dumps({PROJECT: {"url": address, "token": token, "sandbox": True}})
            with http_client(address, token, timeout_seconds=5, direct=True) as http:
                _drive(users, lambda route, **body: http.post(route, json=body).raise_for_status().json())
            yield
        finally:
            service.terminate()


def _drive(users: DemoUsers, call: Call) -> None:
    compared = [chain for chain in _CHAINS if chain != "soak"]  # that one never ends, and is there to be cancelled
    for chain in compared:
        call("start_chain", project_id=PROJECT, chain_ref=chain, input_ref=f"jira:{_CHAINS[chain]}")
    named = {"project_id": PROJECT, "automation_id": "nightly-export"}
    for run_id, behaviour in _RUNS.items():
        call("submit_run", ref={**named, "run_id": run_id}, **behaviour)
    for number in range(1, 6):  # the visitor may try the other four
        call("submit_run", ref={**named, "run_id": f"trial-{number}"}, manual=True)

    def is_running(chain: str) -> bool:
        return bool(
            call("load_current_chain_run", project_id=PROJECT, chain_ref=chain)["fields"]["status"] == "running"
        )

    deadline = time.monotonic() + 10
    while any(map(is_running, compared)) and time.monotonic() < deadline:
        time.sleep(0.1)

    outcome = {"status": "verifying", "review_result_refs": ["review:1"], "verifier_result_refs": ["tests:1"]}
    trial = {"kind": Kind.TEST_EXECUTION, **named, "run_id": "trial-1", "outcome": outcome}
    start_execution(users.operator, NewExecution.model_validate(trial))
    for chain, ticket in _CHAINS.items():
        new = NewExecution(kind=Kind.CHAIN_SHADOW, project_id=PROJECT, chain_ref=chain, input_ref=f"jira:{ticket}")
        start_execution(users.operator, new)
