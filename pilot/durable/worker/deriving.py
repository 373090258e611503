"""Turns "these runs have new reports" into executions: one for each set of inputs that a run has had."""

import json
import time
from collections.abc import Collection

from pilot.core.comparison.judge import digest_of
from pilot.core.records.vocabulary import Origin, RunnerShadowBoundary
from pilot.durable.models import Execution
from pilot.durable.outcomes import State
from pilot.durable.requests import POSTED, Kind
from pilot.runs.automations.services import lock_automations_of_runs
from pilot.runs.ingest.selectors import event_digests, sides_of_runs
from pilot.runs.models import Automation
from pilot.storage import bulk
from pilot.storage.transactions import write_transaction

_FIXED = {
    "kind": Kind.RUN_SHADOW.value,
    "connection": POSTED,
    "state": State.QUEUED.value,
    "is_sandbox": False,
    "files_sides": True,
    "progress_json": "{}",
    "started_by": "",
    "cancelled_by": "",
}
_VARYING = (
    *("project_id", "automation_ref", "run_ref", "run_id"),
    *("workflow_id", "request_json", "revision", "input_digest", "created_ns"),
)


def derive(run_ids: Collection[int]) -> None:
    """Takes up to a batch of runs. Asking again with nothing new reported starts nothing."""
    pks = list(run_ids)
    with write_transaction():
        automations = {one.pk: one for one in lock_automations_of_runs(pks) if derives_its_shadow(one)}
        reports, latest = event_digests(pks, RunnerShadowBoundary.REPORTED), _latest_executions(pks)
        rows = []
        for pk, automation_id, ref, current_digest, origin in sides_of_runs(pks):
            automation = automations.get(automation_id)
            if automation is None or origin == Origin.POSTED:
                continue
            vocabulary = automation.settings.status_map, automation.settings.in_flight_statuses
            digest = digest_of(json.dumps([current_digest, reports.get(pk, []), vocabulary], sort_keys=True).encode())
            revision, known_digest = latest.get(pk, (0, None))
            if digest == known_digest:
                continue
            run = {"project_id": automation.project.ref, "automation_id": automation.ref, "run_id": ref}
            named = (automation.project_id, automation.ref, ref, pk)
            workflow_id = f"run_shadow-{pk}-{revision + 1}-{digest:016x}"
            started = (workflow_id, json.dumps({"run": run}), revision + 1, digest, time.time_ns())
            rows.append((*_FIXED.values(), *named, *started))
        bulk.insert(Execution, (*_FIXED, *_VARYING), rows)


def derives_its_shadow(automation: Automation) -> bool:
    return automation.settings.shadow_source == "durable" and not automation.is_sandbox


def _latest_executions(run_ids: list[int]) -> dict[int, tuple[int, int | None]]:
    """Each run's highest revision, and its inputs. One that failed counts as not having had them."""
    query = "SELECT run_id, revision, input_digest, state FROM durable_execution WHERE run_id IN ({}) ORDER BY revision"
    return {
        run_id: (revision, None if state == State.FAILED else digest)
        for run_id, revision, digest, state in bulk.select(query, run_ids)
    }
