"""Every route is `POST /name`, and its body holds the function's arguments."""

import json
from collections.abc import Callable
from sqlite3 import Connection

from . import chains, runs
from .store import Json


def list_reports(db: Connection) -> Json:
    """Everything that the service has for pilot, whether or not it was sent."""
    reports: Json = {"events": [], "observations": []}
    for row in db.execute("SELECT route, record FROM reports ORDER BY id"):
        reports[row["route"]].append(json.loads(row["record"]))
    return reports


_PORTS: list[Callable[..., Json]] = [
    runs.load_run_snapshot,
    runs.load_task_status,
    runs.claim_run,
    runs.complete_attempt,
    runs.write_shadow_comparison,
    runs.record_runner_shadow_event,
    chains.load_stage_status,
    chains.resolve_chain_stages,
    chains.compile_stage,
    chains.release_compiled_tasks,
    chains.activate_work_plan,
    chains.observe_stage_plan_status,
    chains.carry_forward_outputs,
    chains.observe_git_ops,
    chains.load_current_chain_run,
]
_OWN: list[Callable[..., Json]] = [runs.submit_run, runs.claim_next, runs.heartbeat, chains.start_chain, list_reports]

ROUTES = {function.__name__: function for function in _PORTS + _OWN}
