"""A history with accepted, fixed and reopened divergences, on a clock of its own, so that it can be told twice.

    .venv/bin/python -m tests.whole.decided_home

writes it to tests/fixtures/homes/VERSION/decided.sql. Run it once for each release, as `dump_home.py` is run.
"""

import itertools
import os
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from unittest import mock

import django

from pilot import __version__
from tests.support.reports import both, observed, passed, step
from tests.whole.dump_home import DUMPS

START = datetime(2026, 3, 2, tzinfo=UTC)
NOW = 48  # every time here is in hours from the start
STATES = {"rounding": "accepted", "tax": "fixed", "currency": "open", "discount": "open"}  # by the field that differs


def clock_at(hour):
    ticks = itertools.count(int((START + timedelta(hours=hour)).timestamp()) * 10**9, 1000)
    return mock.patch("time.time_ns", lambda: next(ticks))


def at(hour):
    return (START + timedelta(hours=hour)).isoformat()


def pair(project, automation, name, hour, differing=None, **keys):
    fields = dict.fromkeys(STATES, 1) | {"total": int(hour * 10)}
    keys |= {"workflow_version": "1", "duration_ms": 100 + int(hour), "steps": [step("load", duration_ms=5)]}
    shadow = {"fields": fields | {differing: 2}} if differing else None
    return both(name, shadow, project=project, automation=automation, observed_at=at(hour), fields=fields, **keys)


def fill(api, project):
    """`clean` is ready. `troubled` has a divergence in each state, an excused run, a missing side and an anomaly."""
    why = {"reason": "agreed at the review"}
    with clock_at(40):
        api.send(pair(project, "clean", "failed", 1, status="failed"))
        api.send([side for hour in range(2, 40, 2) for side in pair(project, "clean", f"run-{hour}", hour)])
        api.configure({"policy": {"max_mismatch_rate": 0.4}}, project_id=project, automation_id="clean")
        for hour, field in enumerate([*STATES, *STATES, "host"], 10):
            api.send(pair(project, "troubled", f"{field}-{hour}", hour, field))
        api.send(observed("current", "alone", project, "troubled", observed_at=at(20)))
        api.send(passed("reported", "tax-11", project, "troubled", observed_at=at(11)), "events/")
        api.ok("POST", "rules/", {"project_id": project, "kind": "ignore", "field": "fields", "key": "host", **why})
        found = divergences(api, project)
        for field, action in (("rounding", "accept"), ("tax", "fix"), ("currency", "accept")):
            api.ok("POST", f"divergences/{found[field]['id']}/{action}/", why)
    with clock_at(44):
        api.send(pair(project, "troubled", "after-the-fix", 42))
        api.send(pair(project, "troubled", "came-back", 43, "currency"))


def divergences(api, project):
    rows = api.rows("divergences/", project_id=project)
    return {row["cause"][0]["key"]: row for row in rows if row["count"]}


def main():
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from django.core.management import call_command
    from django.db import connection
    from django.test.utils import setup_test_environment

    from tests.support.api import LocalApi

    setup_test_environment()
    call_command("migrate", verbosity=0)
    api = LocalApi()
    fill(api, "shop")
    with clock_at(NOW):
        assert {field: row["state"] for field, row in divergences(api, "shop").items()} == STATES
        assert api.get("automations/1/readiness/")["verdict"] == "ready"
    with closing(sqlite3.connect(connection.settings_dict["NAME"])) as database:
        (DUMPS / __version__ / "decided.sql").write_text("\n".join(database.iterdump()) + "\n")


if __name__ == "__main__":
    main()
