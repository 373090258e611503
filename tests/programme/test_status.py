"""Phases, next steps and dates."""

from datetime import UTC, datetime, timedelta

import pytest

from pilot.core.actor import LOCAL
from pilot.cutover.readiness.services import refresh_all
from pilot.formats.status_report import as_markdown
from pilot.programme.status.schemas import StatusQuery
from pilot.programme.status.selectors import read_status
from tests.cutover.history import WHY, decision, diverge, import_rows, make_ready, propose, runs
from tests.support.reports import both

NAMED = {"project_id": "shop", "automation_id": "billing"}


def status(api, *keys, query=""):
    return [[row[key] for key in keys] for row in api.get(f"status/{query}")["results"]]


def in_days(days):
    return (datetime.now(UTC) + timedelta(days)).date().isoformat()


def test_an_automation_goes_through_each_phase(api):
    assert api.post("automations/", NAMED | {"owner": "team", "due": "2020-01-01"}, role="operator").status_code == 201
    assert [api.post("automations/", NAMED | more).status_code for more in ({}, {"owner": "other"})] == [200, 409]
    assert status(api, "phase", "owner", "late") == [["not_started", "team", True]]
    api.send(runs()[:2])
    assert status(api, "phase", "ready_on") == [["shadowing", None]]
    api.send(runs()[2:])
    api.configure({"policy": {"max_mismatch_rate": 0.25}})
    assert status(api, "phase", "next_step", "ready_on") == [["ready", "Propose the cutover.", in_days(0)]]
    route = propose(api)
    assert status(api, "phase") == [["proposed"]]
    api.ok("POST", f"{route}approve/", WHY)
    assert status(api, "phase", "late") == [["cut_over", False]]
    api.ok("POST", "decisions/", decision("roll_back"))
    assert status(api, "phase") == [["rolled_back"]]
    api.configure({"archived": True, "owner": None})
    assert (status(api, "phase"), status(api, "owner", query="?archived=true")) == ([], [[None]])


@pytest.mark.parametrize(("count", "days"), [(100, (3, 4)), (12, None)])
def test_the_date_follows_from_the_pace_unless_the_window_cannot_hold_enough(api, count, days):
    api.send(runs(count))  # in 40 hours, so 199 more take 3.3 days
    api.configure({"due": in_days(1)})
    [[ready_on, late]] = status(api, "ready_on", "late")
    assert (ready_on in map(in_days, days) and late) if days else (ready_on, late) == (None, False)


def test_an_open_divergence_has_no_date(api):
    api.send(runs(100))
    diverge(api)
    assert status(api, "ready_on", "verdict") == [[None, "not_ready"]]


def test_a_stored_ready_is_never_shown_once_something_has_changed(api):
    def phase_from_the_store():
        return read_status(LOCAL, StatusQuery(), seconds=0).results[0].phase

    make_ready(api)
    refresh_all()
    assert phase_from_the_store() == "ready"
    diverge(api)
    assert phase_from_the_store() == "shadowing"


def test_a_planned_automation_outlasts_a_withdrawn_import(api):
    api.ok("POST", "automations/", NAMED)
    api.ok("DELETE", import_rows(api, both()), WHY)
    assert status(api, "phase") == [["not_started"]]


def test_a_name_stays_text_in_markdown(api):
    api.ok("POST", "automations/", NAMED | {"automation_id": "daily_a|*b*<i>_"})
    assert r"shop / daily_a\|\*b\*\<i\>\_ |" in as_markdown(api.get("status/"))
