"""Data that a team could send in good faith, and that must not read as ready."""

import time

import pytest

from tests.cutover.readiness.records import WHY, check, readiness, record, route, runs_behind
from tests.support.reports import ago, both, observed


def cut_over(api, monkeypatch, *, hours_ago):
    api.send(record(start=hours_ago + 32, end=hours_ago + 2))
    with monkeypatch.context() as patch:
        then_ns = time.time_ns() - hours_ago * 3600 * 10**9
        patch.setattr(time, "time_ns", lambda: then_ns)
        named = {"project_id": "shop", "automation_id": "billing", "action": "cut_over"}
        decision = api.ok("POST", "decisions/", named | WHY, role="operator")
        api.ok("POST", f"decisions/{decision['id']}/approve/", WHY)


def new_system(name, runs, hours_ago, **keys):
    return [observed("shadow", f"{name}-{n}", observed_at=ago(hours=hours_ago), **keys) for n in range(runs)]


def test_a_new_system_whose_failures_are_refused_is_not_healthy(api, monkeypatch):
    cut_over(api, monkeypatch, hours_ago=5)
    api.send(new_system("good", 30, 1))
    assert readiness(api)["verdict"] == "ready"
    api.post("observations/", new_system("bad", 30, 1, status="failed", safe_summary="see /srv/job/out.log"))
    found = check(api, "health")
    assert (found["state"], len(runs_behind(api, *found["see"]))) == ("insufficient", 30)
    api.send(new_system("bad", 30, 1, status="failed"))
    assert check(api, "health")["state"] == "fail"


def test_a_new_system_that_skips_runs_of_the_old_one_is_not_healthy(api, monkeypatch):
    cut_over(api, monkeypatch, hours_ago=5)
    api.send([*new_system("good", 30, 1), observed("current", "one-lost")])
    assert readiness(api)["verdict"] == "ready"
    api.send([observed("current", f"lost-{n}") for n in range(30)])
    assert readiness(api)["unmet"] == ["health"]


@pytest.mark.parametrize("still_beats", [False, True])
def test_a_new_system_that_hangs_is_not_healthy_however_many_other_runs_end(api, monkeypatch, still_beats):
    cut_over(api, monkeypatch, hours_ago=40)
    api.send([*new_system("early", 30, 31), *new_system("good", 210, 1), *new_system("busy", 50, 2, status="running")])
    assert readiness(api)["verdict"] == "ready"
    api.send(new_system("hung", 30, 30, status="running"))
    if still_beats:
        api.send(new_system("hung", 30, 0.1, status="running"))
    found = check(api, "health")
    assert (found["state"], runs_behind(api, *found["see"])) == ("insufficient", {f"hung-{n}" for n in range(30)})
    api.send(new_system("hung", 30, 0))
    assert readiness(api)["verdict"] == "ready"


@pytest.mark.parametrize("start_clean", ["label", "restart"])
def test_a_backfill_cannot_leave_out_the_dates_that_went_wrong(api, start_clean):
    wrong = range(100, 140)
    reports = record(360, shadow=lambda number: {"fields": {"rows": -1}} if number in wrong else {})
    api.send(reports)
    api.ok("POST", f"divergences/{api.one('divergences/')['id']}/fix/", WHY)
    api.configure({"policy": {"min_soak_hours": 0}})
    if start_clean == "restart":
        api.ok("POST", f"{route(api)}restart-evidence/", WHY)
    mended = {"side": "shadow", "workflow_version": "2" if start_clean == "label" else ""}

    def backfill(numbers):
        api.send([reports[2 * number] | mended | {"observed_at": ago(seconds=0)} for number in numbers])

    backfill(number for number in range(360) if number not in wrong)
    assert readiness(api)["unmet"] == ["coverage"]
    assert runs_behind(api, *check(api, "coverage")["see"]) == {f"run-{number}" for number in wrong}
    backfill(wrong)
    assert readiness(api)["verdict"] == "ready"
    assert runs_behind(api, "passed_over") == set()


@pytest.mark.parametrize(
    ("first", "reruns"),
    [({"fields": {"rows": -1}}, 20), ({"fields": {"rows": 7}}, 0), ({"status": "failed"}, 0)],
    ids=["a wrong success", "a right success", "a failure that was retried"],
)
def test_clearing_a_wrong_success_is_a_rerun_even_if_the_engine_raises_the_attempt(api, first, reruns):
    api.send(record())
    for number in range(20):
        earlier = observed("shadow", f"cleared-{number}", attempt_count=1, observed_at=ago(hours=3), **first)
        api.send([earlier, *both(f"cleared-{number}", attempt_count=2, fields={"rows": 7})])
    found = readiness(api)
    assert (found["reruns"], found["unmet"]) == (reruns, ["reruns"] if reruns else [])


def test_a_new_system_that_now_fails_every_time_is_not_healthy_for_its_earlier_results(api, monkeypatch):
    cut_over(api, monkeypatch, hours_ago=5)
    api.send(new_system("good", 190, 3) + new_system("bad", 5, 2, status="failed"))
    assert (check(api, "health")["state"], check(api, "health")["figure"]) == ("insufficient", "last 5 failed")
    api.send(new_system("mended", 1, 1))
    assert check(api, "health")["state"] == "pass"


def test_a_version_that_has_only_begun_is_not_ready_on_the_record_of_the_last(api):
    api.send(record(workflow_version="1"))
    api.send([observed("shadow", "unlabelled", status="queued", observed_at=ago(seconds=0))])
    assert readiness(api)["verdict"] == "ready"
    api.send(both("new", status="running", workflow_version="2", observed_at=ago(hours=3)))  # before 1's last result
    found = readiness(api)
    assert (found["workflow_version"], found["compared"], found["unmet"]) == ("1", 320, ["settled"])
    api.configure(check(api, "settled")["offers"][0]["patch"])
    assert readiness(api)["verdict"] == "ready"


def test_a_version_that_was_left_in_flight_before_this_one_began_holds_nothing_up(api):
    api.send(record(workflow_version="2") + both(status="running", workflow_version="1", observed_at=ago(hours=33)))
    assert readiness(api)["verdict"] == "ready"


def test_a_rerun_whose_result_is_refused_is_in_doubt_until_it_is_sent_again(api):
    api.send(record(360))

    def again(**keys):
        return [observed("shadow", f"run-{n}", fields={"rows": n}, observed_at=ago(seconds=0), **keys) for n in (1, 2)]

    api.send(again(status="running"))
    assert readiness(api)["verdict"] == "ready"
    api.post("observations/", again(status="failed", safe_summary="see /srv/job/out.log"))
    assert (readiness(api)["unmet"], runs_behind(api, "doubtful")) == (["settled"], {"run-1", "run-2"})
    api.send(again())
    assert readiness(api)["verdict"] == "ready"


@pytest.mark.parametrize("start", ["is dated by a clock that is ahead", "arrives late"])
def test_a_refused_rerun_is_in_doubt_whenever_its_start_is_said_to_be(api, start):
    api.send(record(360))
    begun = observed("shadow", "run-1", status="running", observed_at=ago(minutes=-5))
    if start != "arrives late":
        api.send(begun)
    api.post("observations/", begun | {"status": "failed", "safe_summary": "see /srv/job/out.log"})
    api.send(begun)
    assert (readiness(api)["unmet"], runs_behind(api, "doubtful")) == (["settled"], {"run-1"})
    api.send(begun | {"status": "completed", "fields": {"rows": 1}})
    assert readiness(api)["verdict"] == "ready"
