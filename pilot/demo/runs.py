"""An ordinary week of shadowing, with one run of each kind that the pages can show."""

from datetime import UTC, datetime, timedelta
from typing import Any

from pilot.demo.users import DemoUsers
from pilot.intake.services import submit_intake
from pilot.runs.ingest.services import ingest
from pilot.runs.triage.schemas import DivergenceDecision, NewRule
from pilot.runs.triage.selectors import open_divergences
from pilot.runs.triage.services import add_rule, fix_divergence

PROJECT = "support-desk"
_STEPS = ("fetch ticket", "classify", "draft reply", "review", "send")
_BOUNDARIES = ("claimed", "heartbeat_started", "execute_started", "execute_finished", "closeout_finished", "reported")
_RUNS = 150
_SENT_TWICE = 5

Report = dict[str, Any]


def fill(users: DemoUsers) -> None:
    observations, events = [], []
    for number in range(_RUNS):
        finished = users.now - timedelta(minutes=(_RUNS - 1 - number) * 95 + 2)
        run = {"project_id": PROJECT, "automation_id": "answer-tickets", "run_id": f"HELP-{2100 + number}"}
        current, shadow = (_observation(users, run, side, finished) for side in ("current", "shadow"))
        passed = _events(users, run, finished)
        observations += _with_mishap(_RUNS - 1 - number, current, shadow, passed)
        events += passed
    ingest(users.reporter, "events", events)
    ingest(users.reporter, "observations", observations + _never_pairing(users) + _refused(observations[0]))
    _triage(users)
    for number in range(_RUNS - 4, _RUNS):
        ticket = {"project_id": PROJECT, "kind": "jira_issue_key", "ticket_key": f"HELP-{2100 + number}"}
        submit_intake(users.operator, ticket)
    objective = {"objective_text": "Answer what is still open from last week", "objective_title_hint": "Backlog sweep"}
    submit_intake(users.operator, {"project_id": PROJECT, "kind": "objective_text", **objective})


def _triage(users: DemoUsers) -> None:
    """One difference is noise. Another was marked fixed, and has come back."""
    noise = {"kind": "equivalent", "field": "fields", "key": "queue", "pairs": [["billing", "Billing"]]}
    scope = {"project_id": PROJECT, "automation_id": "answer-tickets"}
    add_rule(
        users.reviewer, NewRule.model_validate(scope | noise | {"reason": "The new engine capitalizes queue names"})
    )
    [sent_twice] = [
        divergence
        for divergence in open_divergences().filter(automation__project__ref=PROJECT)
        if divergence.cause == [{"field": "steps", "key": "send"}]
    ]
    fix_divergence(users.operator, sent_twice, DivergenceDecision(reason="The send step now has an idempotency key"))
    run = {**scope, "run_id": f"HELP-{2100 + _RUNS}"}
    current, shadow = (_observation(users, run, side, datetime.now(UTC)) for side in ("current", "shadow"))
    ingest(users.reporter, "observations", _with_mishap(_SENT_TWICE, current, shadow, []))


def _observation(users: DemoUsers, run: Report, side: str, finished: datetime) -> Report:
    pace = 1.0 if side == "current" else 0.7
    steps: list[Report] = [
        {"step_id": step_id, "status": "ok", "duration_ms": round(pace * users.random.lognormvariate(7.5, 0.6))}
        for step_id in _STEPS
    ]
    return {
        "side": side,
        "run": {**run, "trace_id": f"{side}-{users.random.getrandbits(32):08x}"},
        "status": "completed",
        "attempt_count": 1,
        "input_ref": f"jira:{run['run_id']}",
        "runner_id": "cron-1" if side == "current" else "engine-worker-2",
        "evidence_refs": [f"reply:{run['run_id']}", f"transcript:{run['run_id']}"],
        "review_result_refs": [f"review:{run['run_id']}"],
        "fields": {"queue": "billing", "attachments": 2},
        "steps": steps,
        "duration_ms": sum(step["duration_ms"] for step in steps),
        "observed_at": finished.isoformat(),
    }


def _events(users: DemoUsers, run: Report, finished: datetime) -> list[Report]:
    claim = {
        "run": run,
        "attempt_count": 1,
        "claim_id": f"claim-{users.random.getrandbits(24):06x}",
        "runner_id": "cron-1",
    }
    return [
        {
            **claim,
            "boundary": f"runner_{boundary}",
            "status": "completed" if boundary == "reported" else "running",
            "observed_at": (finished - timedelta(seconds=seconds_before)).isoformat(),
        }
        for boundary, seconds_before in zip(_BOUNDARIES, (14, 13.6, 12.5, 2.4, 0.5, 0), strict=True)
    ]


def _with_mishap(age: int, current: Report, shadow: Report, events: list[Report]) -> list[Report]:
    """The reports of the run that is `age` runs before the newest."""
    if age == 0:
        return [current, {**shadow, "status": "running", "steps": shadow["steps"][:2], "duration_ms": None}]
    if age % 23 == 1:
        failed = {"status": "failed", "failure_category": "timeout"}
        shadow |= {**failed, "steps": [*shadow["steps"][:2], {**shadow["steps"][2], **failed}]}
        shadow |= {"evidence_refs": shadow["evidence_refs"][1:], "review_result_refs": []}
        return [current, {**current, "status": "running", "steps": [], "observed_at": events[0]["observed_at"]}, shadow]
    if age % 31 == 3:
        shadow["fields"] = {"queue": "Billing", "attachments": 2}
    if age == _SENT_TWICE:
        shadow["steps"].append(shadow["steps"][-1])  # the reply went out twice
    if age == 7:
        events.append({**events[0], "claim_id": "claim-second", "runner_id": "cron-2"})
    return [current] if age % 40 == 9 else [current, shadow]


def _never_pairing(users: DemoUsers) -> list[Report]:
    """Each side uses its own run ids, which is the commonest mistake of a first day."""
    return [
        {
            "side": side,
            "run": {"project_id": PROJECT, "automation_id": "close-stale-tickets", "run_id": f"{prefix}-{hours}"},
            "status": "completed",
            "observed_at": (users.now - timedelta(hours=hours)).isoformat(),
        }
        for hours in range(1, 60, 6)
        for side, prefix in (("current", "cron"), ("shadow", "execution"))
    ]


def _refused(report: Report) -> list[Report]:
    with_a_url = {**report, "safe_summary": "see https://example.test/log"}
    return [with_a_url] * 3 + [{**report, "failure_category": "mailbox_full"}]
