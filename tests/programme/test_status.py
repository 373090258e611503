"""Phases, next steps and dates."""

import math
from datetime import UTC, datetime, timedelta

import pytest

from pilot.core.actor import LOCAL
from pilot.cutover.readiness.services import refresh_all
from pilot.formats.status_report import as_markdown
from pilot.programme.status.schemas import StatusQuery
from pilot.programme.status.selectors import read_status
from tests.cutover.history import WHY, decision, diverge, import_rows, make_ready, propose, runs
from tests.support.reports import both, observed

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


def test_of_many_that_have_changed_only_those_that_were_ready_are_judged_within_the_request(api):
    make_ready(api)
    api.send([side for name in "wxyz" for side in both(automation=name)])
    refresh_all()
    before = status(api, "judged_at")
    api.send([side for name in ("billing", *"wxyz") for side in both("bad", {"status": "failed"}, automation=name)])
    assert status(api, "verdict") == [["not_ready"], *[["insufficient_evidence"]] * 4]
    assert [now == then for now, then in zip(status(api, "judged_at"), before, strict=True)] == [False] + [True] * 4
    assert {row.verdict for row in read_status(LOCAL, StatusQuery(), seconds=math.inf).results} == {"not_ready"}


def test_a_long_report_counts_every_automation_and_lists_them_all_on_request(api, signed_in):
    api.send([observed("current", automation=f"job-{number}") for number in range(101)])
    refresh_all()
    client = signed_in()
    short, whole = (client.get(f"/status/?project_id=shop{more}").text for more in ("", "&whole=true"))
    assert [page.count('class="row"') for page in (short, whole)] == [100, 101]
    assert all("0 of 101 cut over, 101 shadowing." in page for page in (short, whole))
    assert "?project_id=shop&amp;whole=true" in short
    assert ["Copy as Markdown" in page for page in (short, whole)] == [False, True]


def test_a_planned_automation_outlasts_a_withdrawn_import(api):
    api.ok("POST", "automations/", NAMED)
    api.ok("DELETE", import_rows(api, both()), WHY)
    assert status(api, "phase") == [["not_started"]]


def test_a_name_stays_text_in_markdown(api):
    api.ok("POST", "automations/", NAMED | {"automation_id": "daily_a|*b*<i>_"})
    assert r"shop / daily_a\|\*b\*\<i\>\_ |" in as_markdown(api.get("status/"))
