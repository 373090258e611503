import pytest

from tests.runs.calls import WHY, imported, readiness
from tests.support.reports import ago, both, observed, step

RIGHT, WRONG = {"fields": {"total": 120}}, {"fields": {"total": 7341}}
FIRST, SECOND, THIRD = (ago(hours=hours) for hours in (3, 2, 1))


def shadow(at, **keys):
    return observed("shadow", observed_at=at, **keys)


def judged(api):
    run = api.run()
    return run["verdict"], [anomaly["kind"] for anomaly in run["anomalies"]]


@pytest.fixture
def current(api):
    api.send(observed("current", observed_at=FIRST, **RIGHT))


@pytest.mark.parametrize(
    ("earlier", "later", "anomalies"),
    [
        (WRONG, {}, ["rerun"]),
        ({"attempt_count": 2}, {}, ["rerun"]),
        (RIGHT | {"duration_ms": 5}, {}, []),
        ({}, {}, []),
        (WRONG | {"workflow_version": "1"}, {"workflow_version": "2"}, []),
        (RIGHT | {"status": "running"}, {}, []),
    ],
    ids=["wrong", "a higher attempt before", "right both times", "told more fully", "a new label", "in flight"],
)
@pytest.mark.parametrize("order", [1, -1], ids=["in order", "late"])
def test_only_a_wrong_result_that_its_own_version_replaced_is_a_rerun(api, current, earlier, later, anomalies, order):
    for report in [shadow(SECOND, **earlier), shadow(THIRD, **RIGHT | later)][::order]:
        api.send(report)
    assert judged(api) == ("match", anomalies)
    assert readiness(api, "reruns") == [len(anomalies)]


def test_a_retry_is_no_rerun(api):
    api.send([shadow(SECOND, status="failed", attempt_count=1), *both(attempt_count=2)])
    assert judged(api) == ("match", [])


def test_a_shadow_that_agreed_with_an_earlier_current_result_was_not_wrong(api):
    api.send(both(observed_at=FIRST, **WRONG) + both(observed_at=THIRD, **RIGHT))
    assert judged(api) == ("match", [])


def test_a_cleared_side_has_a_new_grace_and_its_last_mismatch_is_in_doubt(api, current):
    api.send([shadow(SECOND, **WRONG), shadow(ago(minutes=1), status="running")])
    assert judged(api) == ("pending", [])
    assert readiness(api, "pending", "settled check") == [1, "insufficient"]


def test_results_that_tie_and_differ_are_a_conflict_unless_one_is_only_fuller(api, current):
    api.send([shadow(SECOND, **RIGHT), shadow(SECOND)])
    assert judged(api) == ("match", [])
    api.send(shadow(SECOND, **WRONG))
    assert judged(api)[1] == ["conflict"]


def test_a_shadow_ran_twice_only_under_more_traces_than_the_current_side(api):
    def traced(side, trace_id, at):
        report = observed(side, observed_at=at)
        return report | {"run": report["run"] | {"trace_id": trace_id}}

    api.send([traced("current", "a", FIRST), traced("shadow", "x", SECOND), traced("shadow", "y", THIRD)])
    assert judged(api) == ("match", ["ran_twice"])
    api.send(traced("current", "b", THIRD))
    assert judged(api) == ("match", [])


def test_a_post_with_no_time_is_a_duplicate_only_of_the_judged_report(api, current):
    accepted = [api.send(shadow(None, **keys))["accepted"] for keys in (RIGHT, RIGHT, WRONG, RIGHT)]
    assert (accepted, judged(api)) == ([1, 0, 1, 1], ("match", ["rerun"]))


def test_a_wrong_result_from_before_a_restart_no_longer_counts(api, current):
    api.send(shadow(SECOND, **WRONG))
    api.ok("POST", f"automations/{api.one('automations/')['id']}/restart-evidence/", WHY)
    api.send(shadow(None, **RIGHT))
    assert judged(api) == ("match", ["rerun"])
    assert readiness(api, "compared", "reruns", "reruns check") == [1, 0, None]


def test_an_old_wrong_result_does_not_hide_an_undated_one(api, current):
    imported(api, [shadow(None, status="failed")])
    api.send([shadow(ago(days=30), **WRONG), shadow(THIRD, **RIGHT)])
    assert readiness(api, "reruns") == [1]


def test_a_result_replaced_under_another_label_counts_again_when_its_label_returns(api, current):
    api.send([shadow(FIRST, workflow_version="1", **WRONG), shadow(SECOND, workflow_version="2", **RIGHT)])
    assert readiness(api, "workflow_version", "reruns") == ["2", 0]
    api.send(both("run-2", workflow_version="1"))
    assert readiness(api, "workflow_version", "compared", "reruns") == ["1", 1, 1]


def test_a_run_shows_the_values_of_its_earlier_results(api, current, signed_in):
    api.send([shadow(SECOND, steps=[step("charge")], **WRONG), shadow(THIRD, **RIGHT)])
    run = api.run()
    [earlier] = run["earlier"]
    assert [(found["key"], found["current"], found["shadow"]) for found in earlier["differences"]] == [
        ("total", 120, 7341)
    ]
    page = signed_in("viewer").get(f"/runs/{run['id']}/").text
    assert all(text in page for text in ("Rerun:", "Earlier reports (1)", "<code>7341</code>", "charge"))
