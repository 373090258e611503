"""Builds the records that tests post."""

import itertools
import os
from datetime import UTC, datetime, timedelta

_numbers = itertools.count(1)


def unique(prefix="project"):
    """A ref that no other test uses, for tests that share a server."""
    return f"{prefix}-{os.getpid()}-{next(_numbers)}"


def ago(**span):
    return (datetime.now(UTC) - timedelta(**span)).isoformat()


def run_ref(run="run-1", project="shop", automation="billing"):
    return {"project_id": project, "automation_id": automation, "run_id": run}


def observed(side, run="run-1", project="shop", automation="billing", **keys):
    """A completed side whose grace period is over."""
    return {
        "side": side,
        "run": run_ref(run, project, automation),
        "status": "completed",
        "observed_at": ago(hours=1),
    } | keys


def both(run="run-1", shadow=None, **keys):
    """Both sides of a run. `shadow` holds what the shadow says differently."""
    keys.setdefault("observed_at", ago(hours=1))
    return [observed("current", run, **keys), observed("shadow", run, **keys | (shadow or {}))]


def passed(boundary, run="run-1", project="shop", automation="billing", **keys):
    """A runner event; `boundary` leaves out its `runner_` prefix."""
    event = {"boundary": f"runner_{boundary}", "run": run_ref(run, project, automation), "attempt_count": 1}
    return event | {"claim_id": "claim-1", "observed_at": ago(hours=2)} | keys


def step(step_id, status="ok", **keys):
    return {"step_id": step_id, "status": status, **keys}
