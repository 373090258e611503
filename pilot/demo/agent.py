"""A coding agent, which varies from run to run and so is compared by rates. Its port retries `test` too little."""

import json
from datetime import timedelta
from itertools import pairwise
from typing import Any

from pilot.demo.users import DemoUsers
from pilot.runs.automations.selectors import named_automation
from pilot.runs.automations.services import configure_automation
from pilot.runs.ingest.services import ingest
from pilot.versions.schemas import VersionSubmission
from pilot.versions.services import submit_version

_PROJECT, _AUTOMATION = "engineering", "fix-bugs"
_FAILS = {"read": 0.01, "plan": 0.03, "edit": 0.12, "test": 0.3, "review": 0.02}  # of each step's tries
_TICKETS = 240


def fill(users: DemoUsers) -> None:
    transitions = [{"from": before, "to": after} for before, after in pairwise(_FAILS)]
    source = json.dumps({"steps": [{"id": step_id} for step_id in _FAILS], "transitions": transitions})
    submit_version(users.operator, VersionSubmission(project_id=_PROJECT, workflow=_AUTOMATION, source=source))
    reports = [_attempt(users, number, side) for number in range(_TICKETS) for side in ("current", "shadow")]
    ingest(users.reporter, "observations", reports[:1])  # configured before the rest, which are then judged once
    by_rates = {"comparison": "rates", "varying": ["tokens"], "policy": {"max_failure_increase": 0.05}}
    configure_automation(users.reviewer, named_automation(users.reviewer, _PROJECT, _AUTOMATION), by_rates)
    ingest(users.reporter, "observations", reports[1:])


def _attempt(users: DemoUsers, number: int, side: str) -> dict[str, Any]:
    steps: list[dict[str, Any]] = []
    for step_id, fails in _FAILS.items():
        tries = {"edit": 2, "test": 3 if side == "current" else 1}.get(step_id, 1)
        for _ in range(tries):
            status = "failed" if users.random.random() < fails else "ok"
            duration_ms = round(users.random.lognormvariate(10, 0.5))
            steps.append({"step_id": step_id, "status": status, "duration_ms": duration_ms})
            if status == "ok":
                break
        else:
            break
    return {
        "side": side,
        "run": {"project_id": _PROJECT, "automation_id": _AUTOMATION, "run_id": f"BUG-{300 + number}"},
        "workflow_version": "1",
        "status": "completed" if steps[-1]["status"] == "ok" else "failed",
        "steps": steps,
        "fields": {"tokens": round(len(steps) * users.random.lognormvariate(8, 0.3))},
        "duration_ms": sum(step["duration_ms"] for step in steps),
        "observed_at": (users.now - timedelta(minutes=40 * (_TICKETS - number))).isoformat(),
    }
