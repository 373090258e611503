import time
from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from pilot.core.records.reports import Observation
from pilot.core.records.vocabulary import Origin
from pilot.core.times import DAY, HOUR, parse_time, to_ns
from pilot.cutover.readiness.selectors import readiness_of
from pilot.jobs.kinds import WORKFLOW_CHANGED
from pilot.jobs.services import enqueue
from pilot.runs.counts.periods import Period, together
from pilot.runs.evidence.selectors import read_evidence
from pilot.runs.evidence.timeline import timeline
from pilot.runs.ingest.services import store_observations
from pilot.runs.judging.services import start_rejudging
from pilot.runs.models import Automation, Divergence, Run
from pilot.runs.models.measures import Measure
from pilot.runs.retention.services import remove_runs
from pilot.versions.models import Workflow
from tests.cutover.history import WHY, diverge, make_ready, push, readiness, refusal, runs, unmet
from tests.support.reports import ago, both, observed, step

EARLIER = datetime.now(UTC) - timedelta(hours=3)


def minute(number):
    """A time within one clock hour that is over."""
    return EARLIER.replace(minute=number, second=0, microsecond=0).isoformat()


def test_every_verdict_lands_in_its_own_figure(api):
    make_ready(api)
    api.send([*both("noisy", {"attempt_count": 2}), *both("rich", fields={"total": 5}), *both("off", {"status": "x"})])
    api.send([observed("current", "a"), observed("current", "b"), observed("shadow", "c")])
    api.send(observed("current", "young", observed_at=ago(seconds=1)))
    api.ok("POST", "rules/", {"project_id": "shop", "kind": "ignore", "field": "attempt_count", **WHY})
    expected = {"compared": 15, "matches": 13, "excused": 1, "mismatches": 1, "status_only": 2, "pending": 1}
    expected |= {"missing_shadow": 2, "missing_current": 1, "coverage": 15 / 18, "verdict": "not_ready"}
    found = readiness(api)
    assert {key: found[key] for key in expected} == expected


def test_the_window_ends_at_the_very_time_and_not_at_a_whole_hour(api):
    diverge(api, "outside", observed_at=ago(days=14, seconds=1))
    api.send(both("inside", observed_at=ago(days=14, minutes=-2)))
    found = readiness(api)
    assert (found["compared"], found["mismatches"], found["evidence_start"]["cause"]) == (1, 0, "window")


def test_the_runs_of_the_first_hour_count_just_as_the_tallies_count_them(api):
    def counts(start_ns):
        period = Period(Automation.objects.get().pk, start_ns)
        totals = together(period.by_version().values())
        return [{measure: totals.of(measure) for measure in Measure}, period.runs_by_divergence(), *period.durations()]

    for number in range(12):
        keys = {"duration_ms": 7**number % 5000, "status": "done" if number % 3 else "failed", "observed_at": minute(9)}
        shadow = {"duration_ms": number or None, **({"fields": {f"key-{number % 2}": 1}} if number > 8 else {})}
        api.send(both(f"run-{number}", shadow, **keys)[: 1 if number == 5 else 2])
    start_ns = to_ns(parse_time(minute(5)))
    assert counts(start_ns) == counts(start_ns - HOUR)
    assert all(counts(start_ns))


def test_the_evidence_is_of_the_shadows_newest_label_and_what_that_leaves_out_is_told(api):
    make_ready(api, workflow_version="1")
    diverge(api, observed_at=ago(minutes=50), workflow_version="1")
    api.send(both("first", {"workflow_version": "2"}, workflow_version="1", observed_at=ago(minutes=40)))
    api.send(both("straggler", workflow_version="1", observed_at=ago(minutes=35)))
    api.send(both("second", workflow_version="2", observed_at=ago(minutes=30)))
    found = readiness(api)
    start = found["evidence_start"]
    assert (start["cause"], start["workflow_version"], start["mismatches_left_out"]) == ("version", "2", 1)
    assert (found["workflow_version"], found["compared"], found["mismatches"]) == ("2", 2, 0)


@pytest.mark.parametrize(("current", "shadow", "compared"), [("2", "1", 13), ("1", "", 1)])
def test_the_current_sides_version_starts_nothing_and_no_label_is_a_label_too(api, current, shadow, compared):
    make_ready(api, workflow_version="1")
    api.send(both("next", {"workflow_version": shadow}, workflow_version=current))
    assert readiness(api)["compared"] == compared


def test_missing_runs_count_from_a_versions_first_run_even_once_that_is_pruned(api):
    api.send(both("old", workflow_version="1", observed_at=ago(days=30)))
    api.send(observed("current", "alone", observed_at=ago(days=3)))
    api.send(both("late", workflow_version="1", observed_at=ago(days=1)))
    old = Run.objects.get(ref="old")
    remove_runs(old.automation_id, [old.pk])
    assert readiness(api)["missing_shadow"] == 1


def test_a_restart_needs_an_approver_and_a_reason_and_drops_what_came_before(api):
    route = f"automations/{make_ready(api)}/restart-evidence/"
    diverge(api)
    assert api.post(route, WHY, role="operator").status_code == 403
    assert refusal(api.post(route, {"reason": " "})) == (400, "required")
    assert readiness(api)["compared"] == 13
    assert api.ok("POST", route, WHY)["compared"] == 0
    api.send(both("late", observed_at=ago(minutes=5)) + both("after", observed_at=ago(seconds=0)))
    found = readiness(api)
    assert (found["compared"], found["verdict"]) == (1, "not_ready")
    assert (found["mismatches"], unmet(api)["divergences"]) == (0, "fail")  # a restart closes none


def test_heartbeats_do_not_hide_a_run_that_has_hung(api):
    make_ready(api)
    api.send(both("slow", status="running", observed_at=ago(hours=23)))
    assert unmet(api) == {}
    api.send(both("hung", status="running", observed_at=ago(hours=25)))
    api.send(both("hung", status="running", observed_at=ago(seconds=1)))
    assert unmet(api) == {"settled": "insufficient"}


def test_a_run_whose_grace_ended_with_no_worker_holds_readiness(api):
    make_ready(api)
    api.send(observed("current", "alone", observed_at=ago(minutes=1)))
    automation = Automation.objects.get()
    assert [read_evidence(automation.pk, time.time_ns() + later).facts.overdue for later in (0, HOUR)] == [0, 1]


def test_readiness_waits_for_rejudging_and_for_the_job_that_starts_it(api, finish_jobs):
    make_ready(api, workflow_version="1", shadow={"workflow_version": "2"}, steps=[step("pay")])
    push(api, "2", "pay")
    start_rejudging(Automation.objects.all())
    assert unmet(api) == {"settled": "insufficient"}
    finish_jobs()
    workflow = Workflow.objects.get()
    enqueue(WORKFLOW_CHANGED, {"project_id": workflow.project_id, "workflow": "billing"}, key=str(workflow.pk))
    assert unmet(api) == {"settled": "insufficient"}
    finish_jobs()
    assert unmet(api) == {}


def test_a_fix_counts_once_a_later_run_has_been_compared(api):
    make_ready(api)
    api.configure({"policy": {"max_mismatch_rate": 0.5, "min_coverage": 0.5}})
    diverge(api)
    assert unmet(api) == {"divergences": "fail"}
    api.ok("POST", f"divergences/{Divergence.objects.get().pk}/fix/", WHY)
    api.send([*both("earlier"), observed("current", "one-sided", observed_at=ago(seconds=0))])
    assert unmet(api) == {"divergences": "insufficient"}
    api.send(both("later", observed_at=ago(seconds=0)))
    assert unmet(api) == {}


def test_clean_runs_count_from_the_last_mismatch_and_not_from_its_instant(api):
    api.send(runs())
    api.configure({"policy": {"min_clean_runs": 3}})
    instant = ago(minutes=30)
    diverge(api, observed_at=instant)
    api.send(both("beside", observed_at=instant) + both("one", observed_at=ago(minutes=20)))
    assert readiness(api)["clean_runs_needed"] == 2
    api.send(both("two", observed_at=ago(minutes=10)) + both("three", observed_at=ago(minutes=5)))
    assert unmet(api) == {"divergences": "fail"}


@pytest.mark.parametrize("origin", [Origin.DERIVED, Origin.SANDBOX])
def test_one_shadow_that_was_not_posted_holds_readiness(api, origin):
    make_ready(api)
    current, shadow = both("other")
    api.send(current)
    store_observations([Observation(**shadow)], origin=origin)
    assert unmet(api) == {"source": "insufficient"}


def test_only_an_ok_ending_in_a_compared_shadow_of_that_workflow_proves_a_step(api):
    push(api, "1", "pay", "skip", "undone", "only-current", "lonely", "elsewhere", "stale")
    make_ready(api, steps=[step("pay"), step("skip", "skipped"), step("undone"), step("undone", "failed")])
    api.send(both("one-sided", {"steps": []}, steps=[step("only-current")]))
    api.send(observed("shadow", "uncompared", steps=[step("lonely")]))
    api.send(both("other", workflow="another", steps=[step("elsewhere")]))
    api.send(both("old", steps=[step("stale")], observed_at=ago(days=15)))
    assert readiness(api)["unproven_steps"] == ["skip", "undone", "only-current", "lonely", "elsewhere", "stale"]


def test_within_the_first_hour_a_step_counts_only_from_the_start_on(api):
    push(api, "2", "before", "uncompared", "first", "last")
    api.send(both("before", steps=[step("before")], observed_at=minute(10)))
    api.send(both("unlabelled", observed_at=minute(15)))
    api.send(observed("shadow", "alone", workflow_version="2", steps=[step("uncompared")], observed_at=minute(25)))
    labelled = {"workflow_version": "2", "observed_at": minute(20)}
    api.send([side for number in range(55) for side in both(f"run-{number}", steps=[step("first")], **labelled)])
    api.send(both("last", steps=[step("last")], **labelled))
    assert readiness(api)["unproven_steps"] == ["before", "uncompared"]


def test_a_declared_rename_carries_a_steps_proof_and_a_reused_id_does_not_inherit_it(api):
    push(api, "1", "keep", "charge", "audit")
    make_ready(api, workflow_version="1", steps=[step("keep"), step("charge")])
    push(api, "2", "keep", ("pay", "charge"), "audit")
    assert readiness(api)["unproven_steps"] == ["audit"]
    push(api, "3", "keep", "pay", ("charge", "audit"))
    assert readiness(api)["unproven_steps"] == ["charge"]


def test_steps_are_the_shadows_but_a_rewrite_of_either_sides_workflow_fails(api):
    make_ready(api, workflow="legacy", shadow={"workflow": "modern"})
    push(api, "1", "a", workflow="unrelated")
    push(api, "2", "b", workflow="unrelated", rewrite=True)
    push(api, "1", "a", workflow="legacy")
    assert unmet(api) == {}
    push(api, "2", "b", workflow="legacy", rewrite=True)
    push(api, "1", "a", workflow="modern")
    assert unmet(api) == {"rewrites": "fail", "steps": "insufficient"}


def test_a_slow_shadow_fails_once_the_policy_sets_a_limit(api):
    make_ready(api, duration_ms=1000, shadow={"duration_ms": 3000})
    assert readiness(api)["durations"]["shadow"]["p95_ms"] == pytest.approx(3000, rel=0.02)
    assert unmet(api) == {}
    api.configure({"policy": {"max_slowdown": 2}})
    assert unmet(api) == {"duration": "fail"}


@pytest.mark.parametrize("window_days", [0.001, 1, 14, 3660])
def test_the_timeline_adds_up_to_the_evidence_whatever_the_window(api, window_days):
    api.send(runs() + both("ahead", observed_at=ago(hours=-20)) + both("edge", observed_at=ago(days=1, minutes=1)))
    api.configure({"policy": {"window_days": window_days}})
    automation, now_ns = Automation.objects.get(), time.time_ns()
    periods = timeline(read_evidence(automation.pk, now_ns))
    expected = Run.objects.filter(time_ns__gte=now_ns - round(window_days * DAY)).count()
    assert sum(counts.total() for _, counts in periods) == expected
    assert len(periods) <= 60


def test_another_projects_readiness_is_not_found_and_a_reporter_reads_none(api):
    route = f"automations/{make_ready(api)}/"
    outsider = api.token("approver", "other")
    assert api.call("GET", f"{route}readiness/", token=outsider).status_code == 404
    assert api.post(f"{route}restart-evidence/", WHY, token=outsider).status_code == 404
    assert api.call("GET", f"{route}readiness/", role="reporter").status_code == 403


def test_readiness_takes_a_fixed_number_of_queries_and_none_walks_the_runs(api):
    push(api, "1", "pay", "never")
    make_ready(api, workflow_version="1", steps=[step("pay")])
    api.configure({"policy": {"min_clean_runs": 5}})
    diverge(api)
    api.send(both("busy", status="running"))
    automation = Automation.objects.select_related("project").get()
    with CaptureQueriesContext(connection) as queries:
        readiness_of(automation)
    assert len(queries) <= 37
    if connection.vendor == "sqlite":
        plans = [
            row[-1] for query in queries for row in connection.cursor().execute("EXPLAIN QUERY PLAN " + query["sql"])
        ]
        on_runs = [plan for plan in plans if {"runs_run", "r"} & set(plan.split())]
        assert on_runs
        assert [plan for plan in on_runs if "time_ns" not in plan and "_version_id=?" not in plan] == []
