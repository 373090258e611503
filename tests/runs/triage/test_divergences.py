from datetime import UTC, datetime, timedelta

import pytest

from pilot.runs.models import Divergence
from pilot.runs.triage import services
from tests.runs.calls import WHY, imported, readiness
from tests.support.reports import ago, both, observed, step

FAILS = {"status": "failed"}


def failing(count, prefix="run", shadow=FAILS, **keys):
    return [side for n in range(count) for side in both(f"{prefix}-{n}", shadow, **keys)]


def decide(api, action, divergence=None, body=WHY, **how):
    return api.post(f"divergences/{(divergence or api.one('divergences/'))['id']}/{action}/", body, **how)


def test_divergences_are_listed_largest_first_across_pages(api):
    api.send(failing(1, "a", {"attempt_count": 2}) + failing(3, "b") + failing(2, "c", {"fields": {"total": 1}}))
    rows = api.rows("divergences/", page_size=2)
    assert [(row["count"], row["cause"]) for row in rows] == [
        (3, [{"field": "status", "key": None, "current": "completed", "shadow": "failed"}]),
        (2, [{"field": "fields", "key": "total", "current": None, "shadow": None}]),
        (1, [{"field": "attempt_count", "key": None, "current": None, "shadow": None}]),
    ]


def test_first_and_last_seen_and_the_trend_follow_the_runs_own_times(api):
    noon = datetime.now(UTC).replace(hour=12, minute=0, second=0, microsecond=0)
    for name, days in (("new", 1), ("old", 20), ("middle", 3), ("middle-too", 3)):
        api.send(both(name, FAILS, observed_at=(noon - timedelta(days=days)).isoformat()))
    row = api.one("divergences/")
    assert datetime.fromisoformat(row["first_seen"]) == noon - timedelta(days=20)
    assert datetime.fromisoformat(row["last_seen"]) == noon - timedelta(days=1)
    assert [day["mismatch"] for day in row["trend"]] == [0] * 10 + [2, 0, 1, 0]
    assert row["newest_run"] == api.run("new")["id"]


def test_the_first_step_to_diverge_may_be_one_that_only_the_shadow_ran(api):
    shadow = {"steps": [step("z-load"), step("y-extra"), step("x-check"), step("a-send", "failed")]}
    api.send(both(shadow=shadow, steps=[step("z-load"), step("x-check"), step("a-send")]))
    assert api.one("divergences/")["first_step"] == "y-extra"


def test_a_fix_leaves_mismatches_and_only_a_later_run_reopens_it(api):
    api.send(failing(2))
    assert decide(api, "fix", role="operator").json()["state"] == "fixed"
    api.send(both("late", FAILS))
    assert (api.one("divergences/")["state"], api.run("run-0")["verdict"]) == ("fixed", "mismatch")
    api.send(both("again", FAILS, observed_at=ago(seconds=0)))
    row = api.one("divergences/")
    assert (row["state"], row["count"], row["recurrences"], row["decided_by"]) == ("open", 4, 1, "operator-bot")


@pytest.mark.parametrize("batch", [500, 1], ids=["at once", "in the background"])
def test_accepting_excuses_the_runs_so_far_and_no_later_one(api, finish_jobs, monkeypatch, batch):
    monkeypatch.setattr(services, "BATCH", batch)
    api.send(failing(2) + both("other", {"attempt_count": 3}))
    decide(api, "accept", api.rows("divergences/")[0])
    finish_jobs()
    api.send(both("later", FAILS, observed_at=ago(seconds=0)))
    assert [api.run(name)["verdict"] for name in ("run-0", "run-1", "other", "later")] == [
        *("excused", "excused", "mismatch", "mismatch")
    ]
    assert api.run("run-0")["differences"][0]["excused_by"] == "divergence"
    assert api.rows("divergences/")[0]["state"] == "open"


@pytest.mark.parametrize(("action", "state"), [("fix", "fixed"), ("accept", "accepted")])
def test_a_run_from_a_clock_that_is_ahead_does_not_undo_the_decision(api, finish_jobs, action, state):
    api.send(both(shadow=FAILS, observed_at=ago(hours=-5)))
    decide(api, action)
    api.configure({"grace_seconds": 5})
    finish_jobs()
    assert api.one("divergences/")["state"] == state


def test_a_decision_is_made_once_but_a_fixed_divergence_can_still_be_accepted(api):
    api.send(failing(1))
    assert [decide(api, action).status_code for action in ("fix", "fix", "accept", "accept", "fix")] == [
        *(200, 409, 200, 409, 409)
    ]
    assert [row["action"] for row in api.rows("audit/", action="divergence")] == ["divergence.accept", "divergence.fix"]


def test_the_overflow_group_cannot_be_accepted(api, monkeypatch):
    monkeypatch.setattr(Divergence, "LIMIT", 1)
    api.send([side for n in range(3) for side in both(f"run-{n}", {"fields": {f"key-{n}": 1}})])
    overflow = api.rows("divergences/")[0]
    assert (overflow["overflow"], overflow["count"]) == (True, 2)
    assert [decide(api, action, overflow).status_code for action in ("accept", "fix")] == [409, 200]


def test_a_divergence_with_no_run_left_is_neither_listed_nor_decided(api):
    api.send(both(shadow=FAILS))
    emptied = api.one("divergences/")
    api.send(both(observed_at=ago(minutes=5)))
    assert api.rows("divergences/") == []
    assert api.get(f"divergences/{emptied['id']}/")["last_seen"] is None
    assert decide(api, "accept", emptied).status_code == 409


def test_deciding_takes_the_role_the_project_and_a_safe_reason(api):
    api.send(failing(1))
    outsider = api.token("approver", "elsewhere")
    assert decide(api, "fix", role="viewer").status_code == 403
    assert decide(api, "accept", role="operator").status_code == 403
    assert decide(api, "accept", token=outsider).status_code == 404
    assert api.get("divergences/", token=outsider)["results"] == []
    assert decide(api, "fix", body={"reason": "  "}).status_code == 400
    leaking = decide(api, "fix", body={"reason": "see https://example.test/7"})
    assert (leaking.status_code, b"example.test" in leaking.content) == (400, False)
    assert api.rows("divergences/", state="open") != [] == api.rows("divergences/", state="fixed")


def test_an_acceptance_goes_by_arrival_so_neither_a_late_run_nor_a_future_one_extends_it(api):
    api.send(both("ahead", FAILS, observed_at=ago(hours=-5)))
    decide(api, "accept")
    api.send(both("late", FAILS, observed_at=ago(days=2)))
    assert [api.run(name)["verdict"] for name in ("ahead", "late")] == ["excused", "mismatch"]
    assert api.one("divergences/")["state"] == "open"


@pytest.mark.parametrize(
    ("action", "state", "shown"), [("accept", "open", "excused"), ("fix", "fixed", "mismatch")], ids=["accept", "fix"]
)
def test_a_run_that_joined_since_the_revision_is_left_out_of_an_acceptance_and_stops_no_fix(api, action, state, shown):
    api.send(both("shown", FAILS))
    seen = WHY | {"revision": api.one("divergences/")["revision"]}
    api.send(both("unseen", FAILS))
    assert decide(api, action, body=seen).json()["state"] == state
    assert [api.run(name)["verdict"] for name in ("shown", "unseen")] == [shown, "mismatch"]
    assert decide(api, "accept", body=seen).status_code == 409


def test_a_fix_is_tried_only_by_a_later_shadow_with_the_steps_and_fields_that_differed(api):
    right = {"steps": [step("send")], "fields": {"total": 1}}
    api.send(both(shadow={"steps": [step("send", "failed")], "fields": {"total": 2, "debug": 1}}, **right))
    api.send(both("ahead", observed_at=ago(hours=-1), **right))
    decide(api, "fix")
    api.send(both("late", **right) + both("no-field", observed_at=None, steps=right["steps"]))
    api.send(both("skipped", observed_at=None, **right | {"steps": [step("send", "skipped")]}))
    assert readiness(api, "divergences check") == ["insufficient"]
    trial = imported(api, both("trial", observed_at=ago(seconds=0), **right))
    assert readiness(api, "divergences check") == ["pass"]
    api.ok("DELETE", f"imports/{trial}/", WHY)
    assert readiness(api, "divergences check") == ["insufficient"]


def test_a_result_that_was_imported_before_a_fix_does_not_try_it_by_being_posted_too(api):
    api.send(both(shadow=FAILS))
    ahead = both("ahead", observed_at=ago(hours=-1))
    imported(api, ahead)
    decide(api, "fix")
    api.send([*ahead, observed("current", "ahead", observed_at=ago(hours=-2))])
    assert readiness(api, "divergences check") == ["insufficient"]
