from datetime import datetime

import pytest

from tests.runs.calls import imported, readiness
from tests.support.reports import ago, both, observed


def behind(api, figure, **filters):
    rows = api.rows("runs/", project_id="shop", automation_id="billing", evidence=figure, **filters)
    return {row["run_id"] for row in rows}


def test_a_new_report_of_the_current_side_does_not_make_an_old_result_new(api):
    long_ago = ago(days=20)
    api.send([*both(observed_at=long_ago), observed("current", duration_ms=5)])
    assert datetime.fromisoformat(api.run()["time"]) == datetime.fromisoformat(long_ago)
    assert readiness(api, "compared", "freshness check") == [0, "insufficient"]


@pytest.mark.parametrize("side", ["current", "shadow"])
def test_a_run_with_an_undated_side_is_compared_but_is_no_evidence(api, side):
    imported(api, [report | ({"observed_at": None} if report["side"] == side else {}) for report in both()])
    assert api.run()["verdict"] == "match"
    assert readiness(api, "compared", "undated") == [0, 1]
    assert (behind(api, "undated"), behind(api, "compared")) == ({"run-1"}, set())


def test_the_evidence_is_of_the_newest_results_label_and_no_label_is_one(api):
    api.send(both("old", {"status": "failed"}, workflow_version="1", observed_at=ago(hours=3)) + both("new"))
    api.send(observed("current", "before-the-label", observed_at=ago(hours=2)))
    assert readiness(api, "workflow_version", "compared", "mismatches", "missing_shadow") == ["", 1, 0, 0]
    assert readiness(api, "divergences check") == ["fail"]
    api.configure({"evidence_versions": "all"})
    assert readiness(api, "workflow_version", "compared", "mismatches", "missing_shadow") == [None, 2, 1, 1]


def test_a_backfill_cannot_hide_the_dates_that_it_left_out(api):
    api.send([observed("current", f"day-{days}", observed_at=ago(days=days)) for days in (30, 31, 32, 33)])
    api.send([observed("shadow", run) for run in ("day-30", "day-32")])
    assert readiness(api, "compared", "missing_shadow") == [2, 1]
    assert behind(api, "missing") == {"day-31"}


def test_one_file_imported_as_both_sides_is_a_copy(api):
    rows = f"imports/{api.ok('POST', 'imports/')['id']}/rows/"
    for report in both():
        api.send({"file": "0" * 16, "first_row": 0, "rows": [report]}, rows)
    assert (readiness(api, "source check"), behind(api, "copies")) == (["insufficient"], {"run-1"})
    imported(api, both("run-2") + both("run-3"))
    assert readiness(api, "source check") == ["pass"]


def test_the_evidence_filter_combines_with_others_and_needs_one_visible_automation(api):
    api.send(both("good") + both("bad", {"status": "failed"}) + both("other", automation="mail"))
    assert (behind(api, "compared"), behind(api, "compared", verdict="match")) == ({"good", "bad"}, {"good"})
    assert api.call("GET", "runs/?evidence=compared&project_id=shop").status_code == 400
    route = "runs/?evidence=compared&project_id=shop&automation_id=billing"
    assert b"good" not in api.call("GET", route, token=api.token("viewer", "bank")).content
