"""A workflow with three versions and runs of each, and another whose rewrite awaits the visitor's approval."""

from datetime import timedelta
from typing import Any, NamedTuple

from pilot.demo.users import DemoUsers
from pilot.runs.ingest.services import ingest
from pilot.versions.models import Version
from pilot.versions.schemas import VersionDecision, VersionSubmission
from pilot.versions.services import decline_version, submit_version

PROJECT = "warehouse"

_FULFILMENT = [
    """
    steps:
      - {id: order.accept, title: Accept the order}
      - {id: reserve, title: Reserve stock, depends_on: [order.accept], timeout: 30s}
      - {id: charge card, title: Charge the card, depends_on: [order.accept], retries: 3}
      - {id: parcel.pack, title: Pack the parcel, depends_on: [reserve, charge card]}
      - {id: fax.carrier, title: Fax the carrier, depends_on: [parcel.pack]}
    """,
    """
    steps:
      - {id: order.accept, title: Accept the order}
      - {id: reserve, title: Reserve stock, depends_on: [order.accept], timeout: 10s}
      - {id: charge card, title: Charge the card, depends_on: [order.accept], retries: 3}
      - {id: parcel.pack, title: Pack the parcel, depends_on: [reserve, charge card]}
      - {id: carrier.book, title: Book a pickup, depends_on: [parcel.pack]}
    """,
    """
    steps:
      - {id: order.accept, title: Accept the order}
      - {id: stock.reserve, renamed_from: reserve, title: Reserve stock, depends_on: [order.accept], timeout: 10s}
      - {id: fraud.screen, title: Screen for fraud, depends_on: [order.accept]}
      - {id: charge card, title: Charge the card, depends_on: [fraud.screen], retries: 0}
      - {id: parcel.pack, title: Pack the parcel, depends_on: [stock.reserve, charge card]}
      - {id: carrier.book, title: Book a pickup, depends_on: [parcel.pack]}
    """,
]
_RESTOCK = """
    steps:
      - {id: count shelves, title: Count what is left}
      - {id: forecast, title: Forecast demand, depends_on: [count shelves]}
      - {id: order supplies, title: Order from suppliers, depends_on: [forecast]}
    """
_RESTOCK_RENUMBERED = """
    rewrite: true
    steps:
      - {id: task-1, title: Count what is left}
      - {id: task-2, title: Forecast demand, depends_on: [task-1]}
      - {id: task-3, title: Order from suppliers, depends_on: [task-2]}
    """
_RESTOCK_REWRITTEN = """
    rewrite: true
    steps:
      - {id: stock.watch, title: Watch stock levels}
      - {id: quote.collect, title: Collect quotes, depends_on: [stock.watch]}
      - {id: supplies.order, renamed_from: order supplies, title: Order from suppliers, depends_on: [quote.collect]}
    transitions:
      - {from: supplies.order, to: quote.collect, when: failed}
    """


class _Ran(NamedTuple):
    label: str
    step_ids: list[str]
    declines_every: int = 0  # one run in so many fails to charge the card


def fill(users: DemoUsers) -> None:
    def submit(workflow: str, source: str) -> Version:
        submission = VersionSubmission(project_id=PROJECT, workflow=workflow, source=source)
        return submit_version(users.operator, submission).version

    first, second, third = (submit("fulfilment", source) for source in _FULFILMENT)
    one, two = (_Ran(version.label, version.step_ids, 40) for version in (first, second))
    three = _Ran(third.label, third.step_ids, 5)  # it has stopped retrying, which step credit then flags
    sides = [(one, one)] * 40 + [(two, two)] * 80 + [(two, three)] * 40 + [(three, three)] * 40
    reports = _runs(users, "fulfilment", sides)

    restock = submit("restock", _RESTOCK)
    reports += _runs(users, "restock", [(_Ran(restock.label, restock.step_ids),) * 2] * 24)
    reason = VersionDecision(reason="These are the same steps; keep their ids")
    decline_version(users.reviewer, submit("restock", _RESTOCK_RENUMBERED), reason)
    submit("restock", _RESTOCK_REWRITTEN)
    ingest(users.reporter, "observations", reports)


def _runs(users: DemoUsers, workflow: str, sides: list[tuple[_Ran, _Ran]]) -> list[dict[str, Any]]:
    return [
        {
            "side": side,
            "run": {"project_id": PROJECT, "automation_id": workflow, "run_id": f"{workflow}-{1000 + number}"},
            "observed_at": (users.now - timedelta(days=10) * (1 - number / len(sides))).isoformat(),
            **_outcome(users, ran, number),
        }
        for number, pair in enumerate(sides)
        for side, ran in zip(("current", "shadow"), pair, strict=True)
    ]


def _outcome(users: DemoUsers, ran: _Ran, number: int) -> dict[str, Any]:
    steps: list[dict[str, Any]] = []
    status = "completed"
    for step_id in ran.step_ids:
        steps.append({"step_id": step_id, "status": "ok", "duration_ms": round(users.random.lognormvariate(5, 0.4))})
        if step_id == "charge card" and number % ran.declines_every == 0:
            steps[-1] |= {"status": "failed", "failure_category": "timeout"}
            status = "failed"
            break
    duration = sum(step["duration_ms"] for step in steps)
    outcome = {"status": status, "steps": steps, "fields": {"items": 1 + number % 7}}
    return {"workflow_version": ran.label, **outcome, "duration_ms": duration}
