"""A report that is refused after its side's result may have been a rerun that went wrong."""

import time

import pytest

from pilot.core.times import DAY
from pilot.cutover.readiness.last_known import values_to_store
from pilot.runs.judging.batch import BATCH
from tests.cutover.history import WHY, check_of, cut_over, import_rows, make_ready, readiness, runs, unmet
from tests.cutover.readiness.records import record, runs_behind
from tests.support.reports import ago, observed

LEAK = {"safe_summary": "see /srv/job/out.log"}


def failed_again(run="past-5", side="shadow", **keys):
    return observed(side, run, status="failed", observed_at=ago(seconds=0), **keys)


@pytest.mark.parametrize("side", ["shadow", "current"])
def test_a_refused_rerun_holds_the_gate_and_shows_what_it_was_once_it_is_mended(api, signed_in, side):
    make_ready(api)
    api.post("observations/", failed_again(side=side, **LEAK))
    assert (unmet(api), readiness(api)["refused"]) == ({"coverage": "insufficient"}, 0)
    assert runs_behind(api, *check_of(api, "coverage")["see"]) == {"past-5"}
    run = api.run("past-5")
    assert (run["verdict"], [one["rule"] for one in run["refused"]]) == ("match", ["absolute_path"])
    assert "absolute_path" in signed_in("viewer").get(f"/runs/{run['id']}/").text
    api.send(failed_again(side=side))
    assert (api.run("past-5")["verdict"], check_of(api, "coverage")["state"]) == ("mismatch", "pass")


def test_such_refusals_weigh_as_missing_runs_do(api):
    api.send(record())
    api.post("observations/", [failed_again(f"run-{n}", **LEAK) for n in (1, 2, 3)])
    assert unmet(api) == {}
    api.post("observations/", failed_again("run-4", **LEAK))
    assert unmet(api) == {"coverage": "insufficient"}


@pytest.mark.parametrize("way", ["post", "same import", "new import", "withdraw", "mended heartbeat"])
def test_a_bad_copy_is_answered(api, way):
    reports = runs()
    route, result = import_rows(api, reports), reports[-1]
    api.configure({"policy": {"max_mismatch_rate": 0.25}})
    rows = {"file": "1" * 16, "first_row": 0}
    if way == "same import":
        api.ok("POST", f"{route}rows/", rows | {"rows": [result | LEAK]})
    elif way == "withdraw":
        route = f"imports/{api.ok('POST', 'imports/')['id']}/"
        api.ok("POST", f"{route}rows/", rows | {"rows": [result | LEAK]})
    else:
        api.send(result)
        api.post("observations/", result | LEAK)
    assert unmet(api) == {"coverage": "insufficient"}
    if way == "same import":
        api.send(rows | {"rows": [result]}, f"{route}rows/")
    elif way == "new import":
        import_rows(api, [result], file="2" * 16)
    elif way == "withdraw":
        api.ok("DELETE", route, WHY)
    else:
        api.send(result if way == "post" else result | {"status": "running", "observed_at": ago(hours=3)})
    assert unmet(api) == {}


@pytest.mark.parametrize("between", [0, BATCH], ids=["in one batch", "in two"])
@pytest.mark.parametrize("way", ["post", "import"])
def test_only_a_refusal_that_is_its_sides_last_record_of_a_request_leaves_it_unconfirmed(api, way, between):
    make_ready(api)
    others = [observed("current", f"other-{n}", status="running") for n in range(between)]
    orders = {"before": "bg", "after": "gb", "around": "bgb", "twice-before": "bbg"}
    records = []
    for run, order in orders.items():
        good = observed("shadow", run, observed_at=ago(minutes=1))
        for letter in order:
            records += [good if letter == "g" else good | LEAK | {"status": "running"}, *others]
    route = f"imports/{api.ok('POST', 'imports/')['id']}/rows/" if way == "import" else "observations/"
    for _ in range(2):  # as a sender that got no answer would
        api.ok("POST", route, {"file": "1" * 16, "first_row": 0, "rows": records} if way == "import" else records)
        assert runs_behind(api, "unconfirmed") == {"after", "around"}


def test_a_refused_result_is_not_answered_by_a_late_heartbeat_in_its_request(api):
    make_ready(api)
    api.post("observations/", [failed_again("new", **LEAK), observed("shadow", "new", status="running")])
    assert api.run("new")["verdict"] == "missing_shadow"


def test_a_backfill_cannot_lose_its_failures_behind_the_last_versions_matches(api):
    reports = record(360)
    api.send(reports)
    api.configure({"policy": {"min_soak_hours": 0}})
    again = [one | {"workflow_version": "2", "observed_at": ago(seconds=0)} for one in reports[1::2]]
    again[100:140] = [one | LEAK | {"status": "failed"} for one in again[100:140]]
    api.post("observations/", again)
    assert (readiness(api)["compared"], unmet(api)) == (320, {"coverage": "insufficient"})
    assert runs_behind(api, "unconfirmed") == {f"run-{n}" for n in range(100, 140)}


def test_it_counts_until_its_receipt_leaves_the_window(api, monkeypatch):
    pk = make_ready(api)
    api.post("observations/", failed_again(**LEAK))
    refused_by_ns = time.time_ns()
    monkeypatch.setattr(time, "time_ns", lambda: refused_by_ns + 14 * DAY - 10**12)
    assert runs_behind(api, "unconfirmed") == {"past-5"}
    until_ns = values_to_store(pk)["holds_until_ns"]
    assert until_ns <= refused_by_ns + 14 * DAY
    monkeypatch.setattr(time, "time_ns", lambda: until_ns + 1)
    assert runs_behind(api, "unconfirmed") == set()


def test_a_new_system_whose_reruns_are_refused_is_not_healthy(api):
    make_ready(api)
    cut_over(api)
    results = [observed("shadow", f"new-{n}", observed_at=ago(seconds=0)) for n in range(30)]
    api.send(results)
    api.post("observations/", [failed_again(f"new-{n}", **LEAK) for n in range(30)])
    assert unmet(api) == {"health": "insufficient"}
    assert len(runs_behind(api, check_of(api, "health")["see"][-1])) == 30
    api.send(results)
    assert unmet(api) == {}
