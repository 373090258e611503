"""Runs: submit, claim, heartbeat, report. A run's `fault` makes the service misbehave on purpose."""

import json
import time
from sqlite3 import Connection, Row

from .store import Json, ServiceError, now, one, report

SCRIPTS = ("succeed", "verify", "skip_review", "fail", "block", "hang")
FAULTS = ("", "lose_report", "double_claim")
_RESULT_KEYS = (
    "failure_category",
    "safe_summary",
    "evidence_refs",
    "verifier_result_refs",
    "review_result_refs",
    "claim_refs",
    "knowledge_candidate_refs",
)


def submit_run(db: Connection, ref: Json, script: str = "succeed", fault: str = "", manual: bool = False) -> Json:
    """Runners leave a `manual` run alone: it is there for a test execution to claim."""
    if script not in SCRIPTS or fault not in FAULTS:
        raise ServiceError(400, "unknown script or fault")
    db.execute(
        "INSERT OR IGNORE INTO runs (project_id, automation_id, run_id, script, fault, manual, status, observed_at)"
        " VALUES (?, ?, ?, ?, ?, ?, 'queued', ?)",
        (*_key(ref), script, fault, manual, now()),
    )
    return load_run_snapshot(db, ref)


def load_run_snapshot(db: Connection, ref: Json) -> Json:
    return _snapshot(_find(db, ref))


def claim_next(db: Connection, runner_id: str, lease_seconds: float) -> Json:
    """What runners call. The answer has no `snapshot` when there is nothing to do."""
    run = db.execute(
        "SELECT runs.* FROM runs LEFT JOIN plans USING (plan_id)"
        " WHERE status = 'queued' AND NOT manual AND coalesce(active, 1) ORDER BY runs.id LIMIT 1"
    ).fetchone()
    if run is None:
        return {}
    claim = _claim(db, run, runner_id, time.time() + lease_seconds)
    if run["fault"] == "double_claim":  # the planted bug: the first claim leaves the run on the queue
        db.execute(
            "UPDATE runs SET status = 'queued', attempt_count = ?, claim_id = '', fault = 'claimed_once' WHERE id = ?",
            (run["attempt_count"], run["id"]),
        )
    return {**claim, "script": run["script"], "watched": _is_watched(run)}


def claim_run(db: Connection, ref: Json, runner_id: str) -> Json:
    run = _find(db, ref)
    if run["status"] == "running" and run["runner_id"] == runner_id:  # asked again after a crash
        return {"snapshot": _snapshot(run), "claim_token": run["claim_id"]}
    if run["status"] != "queued" or not run["manual"]:
        raise ServiceError(409, "only a queued, manual run can be claimed by name")
    return _claim(db, run, runner_id, None)


def heartbeat(db: Connection, claim_id: str, lease_seconds: float) -> Json:
    held = db.execute(
        "UPDATE runs SET lease_until = ? WHERE claim_id = ? AND status = 'running'",
        (time.time() + lease_seconds, claim_id),
    )
    return {"held": held.rowcount > 0}


def complete_attempt(db: Connection, ref: Json, outcome: Json) -> Json:
    run = _find(db, ref)
    if not run["claim_id"] or outcome.get("claim_id") != run["claim_id"]:
        raise ServiceError(409, "that is not the run's claim")
    if run["status"] == "running" and run["fault"] != "lose_report":
        status, result = outcome["status"], {key: outcome[key] for key in _RESULT_KEYS if outcome.get(key)}
        if status == "verifying":
            passed = "review_result_refs" in result and "verifier_result_refs" in result
            status = "completed" if passed else "blocked"
            result |= {} if passed else {"failure_category": "verification_required"}
        _finish(db, run, status, result)
    return load_run_snapshot(db, ref)


def expire_leases(db: Connection) -> None:
    for run in db.execute("SELECT * FROM runs WHERE status = 'running' AND lease_until < ?", (time.time(),)).fetchall():
        result = {"failure_category": "external_runner_interrupted", "safe_summary": "The lease ran out"}
        _finish(db, run, "failed", result)


def load_task_status(db: Connection, ref: Json) -> Json:
    query = "SELECT * FROM runs WHERE project_id = ? AND plan_id = ? AND task_id = ?"
    task = one(db, query, ref["project_id"], ref["plan_id"], ref["task_id"])
    refs = {key: value for key, value in json.loads(task["result"]).items() if key.endswith("_refs")}
    return {"ref": ref, "status": task["status"], "refs": refs}


def record_runner_shadow_event(db: Connection, event: Json) -> Json:
    report(db, "events", event)
    return {}


def write_shadow_comparison(db: Connection, run_ref: Json, fields: Json) -> Json:
    db.execute("REPLACE INTO comparisons VALUES (?, ?)", (json.dumps(_key(run_ref)), json.dumps(fields)))
    return {}


def _claim(db: Connection, run: Row, runner_id: str, lease_until: float | None) -> Json:
    claim_id = f"claim-{run['id']}-{time.time_ns() % 16**6:06x}"
    claimed = one(
        db,
        "UPDATE runs SET status = 'running', attempt_count = attempt_count + 1, claim_id = ?, runner_id = ?,"
        " lease_until = ?, observed_at = ? WHERE id = ? RETURNING *",
        *(claim_id, runner_id, lease_until, now(), run["id"]),
    )
    return {"snapshot": _snapshot(claimed), "claim_token": claim_id}


def _finish(db: Connection, run: Row, status: str, result: Json) -> None:
    query = "UPDATE runs SET status = ?, result = ?, observed_at = ? WHERE id = ? RETURNING *"
    finished = one(db, query, status, json.dumps(result), now(), run["id"])
    if _is_watched(run):
        report(db, "observations", {"side": "current", **_snapshot(finished)})


def _is_watched(run: Row) -> bool:
    # What pilot itself drives is no evidence about the service.
    return not run["manual"] and not run["plan_id"]


def _find(db: Connection, ref: Json) -> Row:
    return one(db, "SELECT * FROM runs WHERE project_id = ? AND automation_id = ? AND run_id = ?", *_key(ref))


def _key(ref: Json) -> tuple[str, str, str]:
    return ref["project_id"], ref["automation_id"], ref["run_id"]


def _snapshot(run: Row) -> Json:
    return {
        "run": {key: run[key] for key in ("project_id", "automation_id", "run_id", "task_id")},
        **{key: run[key] for key in ("status", "attempt_count", "claim_id", "runner_id", "observed_at")},
        **json.loads(run["result"]),
    }
