import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from pilot.core import Observation
from pilot.core.actor import LOCAL
from pilot.core.records.vocabulary import Origin
from pilot.core.times import HOUR
from pilot.jobs.models import Job
from pilot.runs.automations.services import configure_automation
from pilot.runs.ingest.services import store_observations
from pilot.runs.judging import services as rejudging
from pilot.runs.models import Automation, Divergence, Rule
from tests.support.reports import ago, both, observed, passed, unique
from tests.support.site import wait_for


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        (
            {"attempt_count": 3, "observed_at": "2026-06-10T08:00:00.000000001Z"},
            {"observed_at": "2026-06-10T08:00:00.000000002Z"},
        ),
        ({"status": "failed"}, {"status": "running", "attempt_count": 1}),
        ({"status": "running"}, {"status": "completed"}),
        ({"status": "completed"}, {"status": "failed"}),
    ],
)
def test_a_side_is_judged_by_time_then_attempt_then_finality_then_failure(api, earlier, later):
    for run, order in (("forth", (earlier, later)), ("back", (later, earlier))):
        for keys in order:
            api.send(observed("current", run, observed_at="2026-06-10T08:00:00Z") | keys)
        assert api.run(run)["current"].items() >= later.items()


def test_a_run_is_judged_again_when_its_grace_ends(api, monkeypatch):
    api.send(observed("current", observed_at=ago(minutes=1)))
    rejudging.judge_overdue()
    assert api.run()["verdict"] == "pending"
    later = time.time_ns() + HOUR
    monkeypatch.setattr(time, "time_ns", lambda: later)
    rejudging.judge_overdue()
    assert api.run()["verdict"] == "missing_shadow"


def test_a_posted_shadow_beats_a_derived_one_which_compares_less(api):
    api.send(observed("current", claim_refs=["claim"], fields={"rows": 1}))
    for revision, status in ((2, "completed"), (1, "failed")):
        derived = Observation.model_validate(observed("shadow", status=status))
        store_observations([derived], origin=Origin.DERIVED, revision=revision)
    assert (api.run()["verdict"], api.run()["shadow"]["origin"]) == ("match", "derived")
    api.send(observed("shadow", observed_at=ago(days=1)))
    assert (api.run()["verdict"], api.run()["shadow"]["origin"]) == ("mismatch", "posted")


def test_only_final_runs_with_no_posted_shadow_are_handed_to_the_engine(api):
    api.send([observed("current", "owed"), observed("current", "busy", status="running"), *both("posted")])
    api.configure({"shadow_source": "durable"})
    api.send([passed("reported", run) for run in ("owed", "busy", "posted")], "events/")
    owed = {"run_ids": [api.run("owed")["id"]]}
    assert [job.payload for job in Job.objects.filter(name="durable.derive")] == [owed, owed]


def test_a_lone_shadow_is_unpaired_only_while_cut_over(api):
    api.send(observed("shadow", "before", observed_at=ago(hours=5)))
    now = time.time_ns()
    Automation.objects.update(cutover_periods=[[now - 4 * HOUR, now - 2 * HOUR]])
    api.send([observed("shadow", "during", observed_at=ago(hours=3)), observed("shadow", "after")])
    verdicts = [api.run(run)["verdict"] for run in ("before", "during", "after")]
    assert verdicts == ["missing_current", "unpaired", "missing_current"]


def test_a_long_history_is_judged_again_in_batches_newest_first(api, monkeypatch, finish_jobs):
    monkeypatch.setattr(rejudging, "BATCH", 2)
    api.send([report for n in range(5) for report in both(str(n), {"status": "OK"}, observed_at=ago(hours=9 - n))])
    automation = Automation.objects.get()
    configure_automation(LOCAL, automation, {"status_map": {"ok": "completed"}})
    rejudging.rejudge_a_batch(automation.pk)
    assert [row["run_id"] for row in api.rows("runs/", verdict="match")] == ["4", "3"]
    assert api.one("automations/")["rejudging"] == {"done": 2, "total": 5}
    finish_jobs()
    finished = api.one("automations/")
    assert (finished["rejudging"], finished["verdicts"]["match"]) == (None, 5)


def test_causes_past_the_limit_share_one_divergence_until_a_rule_makes_room(api, monkeypatch, finish_jobs):
    monkeypatch.setattr(Divergence, "LIMIT", 2)
    for key in "abcd":
        api.send(both(key, {"fields": {key: 1}}))

    def groups():
        return [
            (found.cause and found.cause[0]["key"], found.count)
            for found in Divergence.objects.filter(count__gt=0).order_by("pk")
        ]

    assert groups() == [("a", 1), ("b", 1), ([], 2)]
    automation = Automation.objects.get()
    for key in "ab":
        Rule.objects.create(project=automation.project, definition={"kind": "ignore", "field": "fields", "key": key})
    rejudging.start_rejudging([automation])
    finish_jobs()
    assert sorted(groups()) == [("c", 1), ("d", 1)]


def test_both_sides_of_a_run_arriving_at_once_still_pair(server):
    project = unique()
    reports = [report for n in range(40) for report in both(str(n), project=project, automation=f"job-{n % 3}")]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(server.send, reports))
    assert [row["verdict"] for row in server.rows("runs/", project_id=project)] == ["match"] * 40


def test_overlapping_batches_in_opposite_orders_do_not_deadlock(server):
    projects = [unique() for _ in range(4)]
    reports = [report for project in projects for n in range(10) for report in both(str(n), project=project)]
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(server.send, [reports, reports[::-1], reports[1::2], reports[::-2]]))
    assert sum(answer["accepted"] for answer in answers) == len(reports)
    assert all(server.one("automations/", project_id=project)["verdicts"]["match"] == 10 for project in projects)


def test_the_worker_ends_a_grace_period_with_no_further_report(server):
    project = unique()
    server.send(observed("current", project=project, observed_at=ago(seconds=899)))
    assert wait_for(lambda: server.rows("runs/", project_id=project, verdict="missing_shadow"))
