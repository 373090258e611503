"""The shadow: the same agent as a DBOS workflow. Each try is a checkpoint, so a killed run goes on where it was."""

import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from dbos import DBOS, SetWorkflowID

from pilot.client import Client

from .agent import AUTOMATION, PROJECT, TRIES, work

FAULTY, MENDED = "2", "3"  # a fix gets a new label, which starts the rates clean

Report = dict[str, Any]


@DBOS.step()
def try_step(seed: str, ticket: str, step_id: str, number: int) -> tuple[Report, int]:
    began = time.perf_counter()
    status, tokens = work(seed, ticket, step_id, number)
    timing = {"duration_ms": (time.perf_counter() - began) * 1000, "completed_at": datetime.now(UTC).isoformat()}
    return {"step_id": step_id, "status": status, **timing}, tokens


@DBOS.workflow()
def mend(ticket: str, seed: str, label: str) -> Report:
    """Returns its observation, built from checkpoints alone. Sent again after a restart, it is a duplicate."""
    steps, tokens, status = [], 0, "completed"
    allowed = TRIES | {"test": 1} if label == FAULTY else TRIES  # the planted fault
    for step_id, tries in allowed.items():
        for number in range(tries):
            result, spent = try_step(seed, ticket, step_id, number)
            steps.append(result)
            tokens += spent
            if result["status"] == "ok":
                break
        else:
            status = "failed"
            break
    first, last = (datetime.fromisoformat(steps[place]["completed_at"]) for place in (0, -1))
    return {
        "side": "shadow",
        "run": {"project_id": PROJECT, "automation_id": AUTOMATION, "run_id": ticket},
        "input_ref": f"jira:{ticket}",
        "workflow_version": label,
        "status": status,
        "attempt_count": 1,
        "steps": steps,
        "fields": {"tokens": tokens},
        "duration_ms": steps[0]["duration_ms"] + (last - first).total_seconds() * 1000,
        "observed_at": steps[-1]["completed_at"],
    }


def run_all(pilot: Client, tickets: list[str], seed: str, label: str, database: Path) -> None:
    DBOS(config={"name": "ticket-agent", "system_database_url": f"sqlite:///{database}", "log_level": "WARNING"})
    DBOS.launch()
    try:
        for ticket in tickets:
            with SetWorkflowID(f"{ticket}@{label}"):
                pilot.record_observation(mend(ticket, seed, label))
    finally:
        DBOS.destroy()
