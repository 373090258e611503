"""A pass after a rule spares most runs, and comes to what a pass over every run does."""

import pytest
from django.db.models import F

from pilot.runs.judging import services
from pilot.runs.judging.locks import lock_automation
from pilot.runs.models import Automation, Divergence, Run, RunCount
from tests.runs.calls import readiness
from tests.support.reports import ago, both, observed, step

RULES = [
    {"kind": "ignore", "field": "fields", "key": "stamp"},
    {"kind": "ignore", "field": "fields"},
    {"kind": "ignore", "field": "evidence_refs"},
    {"kind": "ignore", "field": "steps"},
    {"kind": "ignore", "field": "steps", "key": "load"},
    {"kind": "tolerance", "field": "fields", "key": "total", "absolute": 1},
    {"kind": "equivalent", "field": "status", "pairs": [["completed", "failed"]]},
    {"kind": "outcome", "pairs": [["failed", "completed"]]},
    {"kind": "tolerance", "field": "fields", "key": "größe_%", "absolute": 1},
    {"kind": "ignore", "field": "fields", "key": "größe_%"},
    {"kind": "ignore", "field": "attempt_count"},
]


@pytest.fixture
def history(api, monkeypatch):
    """Ninety plain matches, two to a minute, among runs that some rule changes."""
    monkeypatch.setattr(services, "BATCH", 2)
    times = [ago(hours=1, minutes=minute) for minute in range(45)]
    special = [
        {"fields": {"stamp": 1}},
        {"evidence_refs": ["log:build"]},
        {"fields": {"stamp": 1}, "shadow": {"fields": {"stamp": 2}}},
        {"fields": {"total": 1}, "shadow": {"fields": {"total": 2}}},
        {"steps": [step("load")], "shadow": {"steps": []}},
        {"steps": [step("load")], "shadow": {"steps": [step("load", "failed")]}},
        {"shadow": {"status": "failed"}},
        {"status": "failed", "fields": {"total": 1}, "shadow": {"status": "completed", "fields": {"total": 5}}},
        {"fields": {"größe_%": 1}, "shadow": {"fields": {"größe_%": 2}}},
        {"shadow": {"attempt_count": 7}},
    ]
    api.send([side for n in range(90) for side in both(f"plain-{n}", observed_at=times[n // 2])])
    api.send(
        [side for n, keys in enumerate(special * 2) for side in both(f"s{n}", observed_at=times[n * n // 9], **keys)]
    )
    api.send([observed("shadow", "plain-89", status="failed", observed_at=ago(hours=3))])
    api.send([observed(side, "plain-88", status="running", observed_at=ago(hours=3)) for side in ("current", "shadow")])
    api.send([observed("shadow", "tied", fields={"stamp": stamp}, observed_at=times[3]) for stamp in (1, 2)])
    return Automation.objects.get()


def add(api, rule):
    return api.ok("POST", "rules/", rule | {"project_id": "shop", "reason": "It is noise"})["id"]


def judged(automation):
    services.finish_rejudging(automation.pk)
    return list(Run.objects.order_by("pk").values())


def judged_whole(automation):
    services.start_rejudging([lock_automation(automation.pk)])
    return judged(automation)


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: " ".join(map(str, rule.values())))
def test_a_rule_that_comes_and_goes_reaches_every_run_that_it_changes(api, history, rule):
    before = judged(history)
    rule_id = add(api, rule)
    assert before != judged(history) == judged_whole(history)
    api.ok("DELETE", f"rules/{rule_id}/")
    assert judged(history) == judged_whole(history)


@pytest.mark.parametrize("shadow_status", ["failed", "crashed"])
def test_an_outcome_rule_reaches_runs_whose_statuses_agree(api, shadow_status):
    api.send(both(status="failed", fields={"total": 1}, shadow={"status": shadow_status, "fields": {"total": 2}}))
    api.configure({"status_map": {"crashed": "failed"}})
    automation = Automation.objects.get()
    assert [run["verdict"] for run in judged(automation)] == ["mismatch"]
    rule_id = add(api, {"kind": "outcome", "pairs": [["failed", shadow_status]]})
    assert [run["verdict"] for run in judged(automation)] == ["excused"]
    judged_whole(automation)
    api.ok("DELETE", f"rules/{rule_id}/")
    assert [run["verdict"] for run in judged(automation)] == ["mismatch"]


def test_a_rule_reaches_a_match_whose_earlier_result_it_excuses(api):
    api.send([observed("shadow", "again", fields={"stamp": 1}, observed_at=ago(hours=2))])
    api.send(both("again", observed_at=ago(hours=1)))
    automation = Automation.objects.get()
    assert [run["anomaly_kinds"] for run in judged(automation)] == ["rerun"]
    rule_id = add(api, RULES[0])
    assert [run["anomaly_kinds"] for run in judged(automation)] == [""]
    api.ok("DELETE", f"rules/{rule_id}/")
    assert [run["anomaly_kinds"] for run in judged(automation)] == ["rerun"]


def test_a_rule_that_makes_room_gives_runs_of_the_overflow_their_own_cause(api, monkeypatch):
    monkeypatch.setattr(Divergence, "LIMIT", 1)
    monkeypatch.setattr(services, "enqueue", lambda *_, **__: None)
    for key in ("stamp", "total"):
        api.send(both(key, {"fields": {key: 1}}))
    assert Run.objects.get(ref="total").divergence.signature == Divergence.OVERFLOW
    add(api, RULES[0])
    automation = Automation.objects.get()
    assert [services.rejudge_a_batch(automation.pk) for _ in range(2)] == [True, False]
    assert Run.objects.get(ref="total").divergence.cause == [{"field": "fields", "key": "total"}]


def test_rules_in_a_row_share_a_pass(api, history):
    for rule in (RULES[0], RULES[2], RULES[5]):
        add(api, rule)
    assert judged(history) == judged_whole(history)


def test_a_rule_does_not_narrow_a_pass_that_settings_began(api, history):
    api.configure({"success_statuses": ["fine"]})
    add(api, RULES[0])
    assert judged(history) == judged_whole(history)


def test_runs_that_a_rule_cannot_change_are_left_unread_and_count_as_done(api, history, monkeypatch):
    opened, open_runs = [], services.RunBatch.open
    monkeypatch.setattr(services.RunBatch, "open", lambda batch, ids: (opened.extend(ids), open_runs(batch, ids)))
    add(api, RULES[0])
    judged(history)
    assert {run.ref for run in Run.objects.filter(pk__in=opened)} == {"plain-89", "tied", "s0", "s2", "s10", "s12"}
    history.refresh_from_db()
    assert history.rejudge_done == history.rejudge_total == 111


def test_a_rule_that_comes_during_a_search_is_not_lost(api, history, monkeypatch):
    monkeypatch.setattr(services, "enqueue", lambda *_, **__: None)
    add(api, RULES[2])
    search = services.next_stretch

    def interrupted(automation, size):
        monkeypatch.setattr(services, "next_stretch", search)
        stretch = search(automation, size)
        add(api, RULES[0])
        return stretch

    monkeypatch.setattr(services, "next_stretch", interrupted)
    assert judged(history) == judged_whole(history)


def test_the_last_rule_does_not_narrow_the_recount_of_an_upgrade(api):
    api.send(both("plain") + both("failed", {"status": "failed"}))
    add(api, RULES[0])
    automation = Automation.objects.get()
    judged(automation)
    RunCount.objects.all().delete()
    Run.objects.update(scheme=F("scheme") - 1)
    Automation.objects.update(generation=F("generation") + 1, rejudge_position=None, rejudge_done=0)
    judged(automation)
    assert readiness(api, "matches", "mismatches") == [1, 1]
