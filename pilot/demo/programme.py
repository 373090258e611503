"""Forty migrations over half a year: some done, one taken back, some under way, and many still to start."""

import time
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any
from unittest.mock import patch

from pilot.core.times import to_ns
from pilot.cutover.decisions.schemas import Action, NewDecision
from pilot.cutover.decisions.services import approve_decision, submit_decision
from pilot.cutover.readiness.schemas import Justification
from pilot.demo.users import DemoUsers
from pilot.engines.faults import SourceFault
from pilot.engines.pulling.turns import PageRead, TurnRequest
from pilot.programme.config.file import read_config
from pilot.programme.config.services import apply_config
from pilot.runs.automations.selectors import named_automation
from pilot.runs.ingest.services import ingest
from pilot.runs.triage.schemas import NewWaiver
from pilot.runs.triage.waivers import waive_runs
from pilot.sources.following.selectors import visible_sources
from pilot.sources.following.services import end_turn, take_turn

Report = dict[str, Any]

# By project and owner: each automation, and the days from today at which it is due. Other stories give some their runs.
_PLAN = {
    ("analytics", "team-data"): {
        "daily-orders": -60,
        "sessions-rollup": -49,
        "currency-rates": -35,
        "stock-snapshot": -28,
        "ad-spend": -14,
        "churn-scores": -7,
        "search-index": 14,
        "clickstream": 7,
        "cohort-tables": 28,
        "margin-report": 42,
        "partner-feed": 56,
        "data-quality": 70,
    },
    ("payments", "team-payments"): {
        "card-refunds": 0,
        "seller-payouts": 3,
        "tax-invoices": -4,
        "chargebacks": 35,
        "dunning-letters": 49,
        "fee-statements": 63,
    },
    ("payments", "team-finance"): {"nightly-ledger-close": 21, "bank-matching": 42, "vat-returns": 77},
    ("support-desk", "team-support"): {
        "answer-tickets": 10,
        "close-stale-tickets": 18,
        "route-tickets": 35,
        "survey-customers": 56,
        "merge-duplicates": 84,
    },
    ("warehouse", "team-logistics"): {
        "fulfilment": 12,
        "restock": 25,
        "print-labels": -2,
        "book-returns": 49,
        "count-cycles": 63,
        "plan-routes": 84,
    },
    ("engineering", "team-platform"): {
        "fix-bugs": 30,
        "rotate-certificates": 45,
        "bump-dependencies": 56,
        "nightly-builds": 70,
        "prune-images": 77,
        "release-notes": 91,
    },
}
_PROJECT = "analytics"
_CUT_OVER = {"daily-orders": 63, "sessions-rollup": 47, "currency-rates": 37, "stock-snapshot": 24, "ad-spend": 12}
_TAKEN_BACK, _FAILING = "stock-snapshot", "ad-spend"
_TAKEN_BACK_DAYS = 17
_SAMPLED, _INTERRUPTED, _NIGHTLY = "clickstream", "search-index", "churn-scores"
_NIGHTS = 10  # clean ones in a row, which the policy of a nightly job accepts
_OUTAGE = range(40, 48)  # hours ago


def fill(users: DemoUsers) -> None:
    with _clock_at(users.now - timedelta(days=80)):
        apply_config(users.reviewer, read_config(_config(users.now)))
    _cut_over(users)
    _under_way(users)
    _locked_out(users)


def _config(now: datetime) -> str:
    lines = [f"[projects.{_PROJECT}.automations.fax-reports]", 'owner = "team-data"', "archived = true"]
    for (project, owner), automations in _PLAN.items():
        for name, days in automations.items():
            lines += [f"[projects.{project}.automations.{name}]", f'owner = "{owner}"']
            lines += [f"due = {(now + timedelta(days)).date()}"]
            lines += [f"policy = {{ min_clean_runs = {_NIGHTS} }}"] * (name in (*_CUT_OVER, _NIGHTLY))
            lines += ["sample_rate = 0.25", "policy = { max_mismatch_rate = 0.05 }"] * (name == _SAMPLED)
    return "\n".join(lines)


def _cut_over(users: DemoUsers) -> None:
    before = {name: _nights(range(days + _NIGHTS + 1, days, -1)) for name, days in _CUT_OVER.items()}
    ingest(users.reporter, "observations", [one for name, ago in before.items() for one in _runs(users, name, ago)])
    for name, days in _CUT_OVER.items():
        with _clock_at(users.now - timedelta(days=days)):
            proposal = _decide(users, name, "cut_over", "Eleven clean nights in a row.")
            approve_decision(users.reviewer, proposal, Justification(reason="The tables agree, row for row."))
    with _clock_at(users.now - timedelta(days=_TAKEN_BACK_DAYS)):
        _decide(users, _TAKEN_BACK, "roll_back", "The month-end snapshot ran out of memory.")
    since = [*_runs(users, _TAKEN_BACK, _nights(range(5, -1, -1)))]
    for name in sorted(_CUT_OVER.keys() - {_TAKEN_BACK}):
        since += [one for one in _runs(users, name, _nights(range(9, 0, -1))) if one["side"] == "shadow"]
    retries = _runs(users, _FAILING, range(24, 0, -1))
    since += [one | {"status": "failed"} for one in retries if one["side"] == "shadow"]
    ingest(users.reporter, "observations", since)


def _under_way(users: DemoUsers) -> None:
    hours = range(121, 1, -1)
    shadowed = {_SAMPLED: users.random.sample(hours, 30), _INTERRUPTED: [one for one in hours if one not in _OUTAGE]}
    reports = [*_runs(users, _NIGHTLY, _nights(range(10, -1, -1)))]
    for name, with_a_shadow in shadowed.items():
        reports += _runs(users, name, hours, with_a_shadow)
    ingest(users.reporter, "observations", reports)
    waiver = NewWaiver(reason="The new cluster was down for eight hours, for an upgrade.")
    waive_runs(users.reviewer, named_automation(users.reviewer, _PROJECT, _INTERRUPTED), waiver)


def _locked_out(users: DemoUsers) -> None:
    """An automation is late to start, because its engine turns the source away."""
    named = {"project_id": "warehouse", "name": "old", "side": "current", "automations": ["print-labels"]}
    reader = {"engine": "airflow", "settings": "0" * 16, "reader": "0" * 16, "every_seconds": 60}
    turn = take_turn(users.reporter, TurnRequest.model_validate(named | reader))
    refused = PageRead(revision=turn.revision, fault=SourceFault.UNAUTHORIZED)
    end_turn(users.reporter, visible_sources(users.reporter).get(pk=turn.id), refused)


def _nights(days_ago: Iterable[int]) -> list[int]:
    return [days * 24 + 2 for days in days_ago]


def _runs(
    users: DemoUsers, automation: str, hours_ago: Iterable[int], shadowed: Container[int] | None = None
) -> Iterator[Report]:
    """Both sides agree, and both fail now and then."""
    for place, hours in enumerate(hours_ago):
        ended = users.now - timedelta(hours=hours)
        shared = {
            "run": {"project_id": _PROJECT, "automation_id": automation, "run_id": f"{automation}-{ended:%m%d-%H}"},
            "status": "failed" if place % 12 == 4 else "completed",
            "fields": {"rows": users.random.randrange(8_000, 12_000)},
            "observed_at": ended.isoformat(),
        }
        for side in ("current", "shadow") if shadowed is None or hours in shadowed else ("current",):
            yield {**shared, "side": side, "duration_ms": round(users.random.lognormvariate(11, 0.2))}


def _decide(users: DemoUsers, automation: str, action: Action, reason: str) -> int:
    wanted = NewDecision(project_id=_PROJECT, automation_id=automation, action=action, reason=reason)
    return submit_decision(users.operator, wanted).pk


@contextmanager
def _clock_at(moment: datetime) -> Iterator[None]:
    """No service takes a time, so the past is made by turning the clock back. Nothing else runs yet."""
    real = time.time_ns
    back_ns = real() - to_ns(moment)
    with patch.object(time, "time_ns", lambda: real() - back_ns):
        yield
