"""Five automations: ready and proposed, diverging, short of evidence, cut over and well, and an agent."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from typing import Any

from pilot.cutover.decisions.schemas import NewDecision
from pilot.cutover.decisions.services import approve_decision, submit_decision
from pilot.cutover.readiness.schemas import Justification
from pilot.cutover.readiness.services import refresh_all
from pilot.demo import agent
from pilot.demo.users import DemoUsers
from pilot.runs.imports.schemas import ImportRows
from pilot.runs.imports.services import add_rows, start_import
from pilot.runs.ingest.services import ingest
from pilot.versions.schemas import VersionSubmission
from pilot.versions.services import submit_version

_PROJECT = "payments"
_PAYOUT_STEPS = ("collect-balances", "screen-recipients", "send-transfers")
_COUNTRIES = ("de", "fr", "nl", "ch"), (5, 3, 2, 1)  # and their weights

Report = dict[str, Any]


def fill(users: DemoUsers) -> None:
    _ready_and_proposed(users)
    _diverging(users)
    _short_of_evidence(users)
    _cut_over_and_well(users)
    agent.fill(users)
    refresh_all()


def _ready_and_proposed(users: DemoUsers) -> None:
    steps = f"  - id: {_PAYOUT_STEPS[0]}\n"
    steps += "".join(f"  - {{id: {step_id}, depends_on: [{before}]}}\n" for before, step_id in pairwise(_PAYOUT_STEPS))
    source = f"workflow: seller-payouts\nversion: '4'\nsteps:\n{steps}"
    submit_version(users.operator, VersionSubmission(project_id=_PROJECT, filename="payouts.yaml", source=source))
    reports = []
    for number, current, shadow in _runs(users, "seller-payouts", "payout", count=520, days=12):
        has_failed = number % 45 == 20
        current["fields"] = shadow["fields"] = {"transfers": users.random.randrange(20, 400)}
        for side in (current, shadow):
            side["workflow_version"] = "4"
            side["steps"] = [{"step_id": step_id, "status": "ok"} for step_id in _PAYOUT_STEPS]
            if has_failed:
                side |= {"status": "failed", "failure_category": "timeout"}
                side["steps"][-1] |= {"status": "failed", "failure_category": "timeout"}
        if number == 480:  # the shadow left a transfer out, and was run again
            earlier = datetime.fromisoformat(shadow["observed_at"]) - timedelta(minutes=20)
            fields = {"transfers": shadow["fields"]["transfers"] - 1}
            reports.append({**shadow, "fields": fields, "observed_at": earlier.isoformat()})
        reports += [current] if number == 150 else [current, shadow]
    ingest(users.reporter, "observations", reports)
    reason = "Twelve days side by side with no mismatch and one rerun, timeouts included."
    proposal = NewDecision(project_id=_PROJECT, automation_id="seller-payouts", action="cut_over", reason=reason)
    submit_decision(users.operator, proposal)


def _diverging(users: DemoUsers) -> None:
    """The port rounds down the tax of Swiss invoices, which only their tag gives away."""
    reports = []
    for number, current, shadow in _runs(users, "tax-invoices", "invoice", count=240, days=9):
        tax_cents, country = users.random.randrange(150, 9000), users.random.choices(*_COUNTRIES)[0]
        current["tags"] = {"country": country, "channel": users.random.choice(("web", "app", "phone"))}
        lost_cents = tax_cents % 5 * (country == "ch")
        current["fields"], shadow["fields"] = {"tax_cents": tax_cents}, {"tax_cents": tax_cents - lost_cents}
        if number % 60 == 30:
            current["status"] = shadow["status"] = "failed"
        reports += [current, shadow]
    ingest(users.reporter, "observations", reports)


def _short_of_evidence(users: DemoUsers) -> None:
    """A nightly job, whose current side comes from the old scheduler's export."""
    exported, posted = [], []
    for _, current, shadow in _runs(users, "nightly-ledger-close", "close", count=9, days=8):
        current["fields"] = shadow["fields"] = {"entries": users.random.randrange(40_000, 55_000)}
        exported.append(current)
        posted.append(shadow)
    rows = ImportRows(file=f"{users.random.getrandbits(64):016x}", first_row=0, rows=tuple(exported))
    add_rows(users.operator, start_import(users.operator).pk, rows)
    ingest(users.reporter, "observations", posted)


def _cut_over_and_well(users: DemoUsers) -> None:
    reports = []
    for number, current, shadow in _runs(users, "card-refunds", "refund", count=320, days=6):
        current["fields"] = shadow["fields"] = {"refund_cents": users.random.randrange(500, 20_000)}
        if number % 80 == 40:
            current["status"] = shadow["status"] = "failed"
        reports += [current, shadow]
    ingest(users.reporter, "observations", reports)
    reason = "Six days side by side with no mismatch."
    proposal = NewDecision(project_id=_PROJECT, automation_id="card-refunds", action="cut_over", reason=reason)
    approval = Justification(reason="Declined refunds fail alike on both sides.")
    approve_decision(users.reviewer, submit_decision(users.operator, proposal).pk, approval)
    last, now = reports[-1], datetime.now(UTC).isoformat()
    alone = [{**last, "run": {**last["run"], "run_id": f"refund-{8000 + n}"}, "observed_at": now} for n in range(12)]
    ingest(users.reporter, "observations", alone)


def _runs(users: DemoUsers, automation: str, noun: str, count: int, days: int) -> Iterator[tuple[int, Report, Report]]:
    """Both sides of matching runs, from `days` ago until half an hour ago."""
    for number in range(count):
        time = users.now - timedelta(days=days * (1 - number / (count - 1)), minutes=users.random.uniform(30, 70))
        run = {"project_id": _PROJECT, "automation_id": automation, "run_id": f"{noun}-{7000 + number}"}
        shared = {"run": run, "status": "completed", "attempt_count": 1, "observed_at": time.isoformat()}
        duration_ms = users.random.lognormvariate(8.3, 0.35)
        current = {**shared, "side": "current", "duration_ms": round(duration_ms)}
        shadow = {**shared, "side": "shadow", "duration_ms": round(duration_ms * users.random.uniform(0.6, 0.9))}
        yield number, current, shadow
