import json
import time
from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session
from django.db.models import Sum
from django.utils import timezone

from pilot.access.models import LoginAttempt
from pilot.access.services.sign_in import forget_sign_ins
from pilot.audit.models import AuditEntry
from pilot.config.cli import main
from pilot.core.times import DAY
from pilot.durable.models import Execution
from pilot.runs.models import Automation, ReportCount, Run, RunCount, StoredEvent, StoredObservation
from pilot.runs.retention import services as run_retention
from pilot.upkeep import handlers
from pilot.upkeep.retention import prune
from tests.runs.counts.stored import stored_counts
from tests.support.reports import ago, both, observed, passed, step


def aged(days, run=None, **keys):
    return both(run or f"day-{days}", observed_at=ago(days=days), steps=[step("charge", duration_ms=5)], **keys)


def refs():
    return set(Run.objects.values_list("ref", flat=True))


def counts():
    return stored_counts(Automation.objects.get())


def test_old_runs_go_whole_and_every_count_is_as_if_they_had_never_been(api, monkeypatch):
    monkeypatch.setattr(run_retention, "BATCH", 3)
    monkeypatch.setattr(run_retention, "_KEPT_OF_A_DIVERGENCE", 1)
    api.send(aged(1, shadow={"status": "failed"}) + aged(20))
    without_them = counts()
    for n in range(7):
        api.send(aged(40 + n, shadow={"status": "failed"} if n % 2 else None))
    api.send(passed("claimed", "day-40", observed_at=ago(days=40)), "events/")

    assert prune(30).runs == 7

    assert refs() == {"day-1", "day-20"}
    assert (StoredObservation.objects.count(), StoredEvent.objects.count()) == (4, 0)
    assert counts() == without_them
    assert not RunCount.objects.filter(match=0, mismatch=0).exists()
    assert api.one("divergences/")["count"] == 1


def test_a_dry_run_counts_what_a_prune_removes_and_changes_nothing(api):
    api.send(aged(5) + aged(20) + aged(40))
    before = counts()
    planned = prune(2, dry_run=True)
    assert (len(refs()), counts()) == (3, before)
    assert (planned.runs, planned.kept_as_evidence) == (2, 1)
    assert prune(2) == planned


def test_each_automation_keeps_its_own_evidence_window_and_its_readiness(api):
    api.send(aged(10, "short") + aged(20, "gone") + aged(20, "long", automation="payroll"))
    api.configure({"policy": {"window_days": 30}}, automation_id="payroll")

    def readiness():
        found = [api.get(f"automations/{row['id']}/readiness/") for row in api.rows("automations/")]
        return [(each["verdict"], each["compared"], each["checks"]) for each in found]

    before = readiness()
    prune(1)
    assert refs() == {"short", "long"}
    assert readiness() == before


def test_restarting_the_evidence_does_not_open_the_window_to_pruning(api):
    api.send(aged(10))
    api.ok("POST", f"automations/{api.one('automations/')['id']}/restart-evidence/", {"reason": "New build."})
    assert prune(1).runs == 0


def test_a_mismatch_since_a_cutover_stays_however_old_it_is(api):
    api.send(aged(60) + aged(40, shadow={"status": "failed"}))
    Automation.objects.update(stage="cut_over", cutover_periods=[[time.time_ns() - 50 * DAY, None]])
    prune(1)
    assert refs() == {"day-40"}


def test_a_window_that_is_widened_during_a_prune_is_respected(api, monkeypatch):
    api.send(aged(40) + aged(41) + aged(42))
    monkeypatch.setattr(run_retention, "BATCH", 1)
    monkeypatch.setattr(
        run_retention, "pause_for_other_writers", lambda: api.configure({"policy": {"window_days": 90}})
    )
    assert prune(1).runs == 1


def test_an_old_run_with_a_recent_event_stays(api):
    api.send(aged(40))
    api.send(passed("claimed", "day-40"), "events/")
    assert prune(30).runs == 0


def test_a_decision_a_version_and_the_audit_log_outlive_their_runs(api):
    api.send(aged(5))
    source = "workflow: billing\nsteps: [{id: charge}]"
    api.ok("POST", "versions/", {"project_id": "shop", "filename": "w.yaml", "source": source})
    checks = api.get(f"automations/{api.one('automations/')['id']}/readiness/")["checks"]
    proposal = {"project_id": "shop", "automation_id": "billing", "action": "cut_over", "reason": "Agreed."}
    proposed = api.ok("POST", "decisions/", proposal | {"override": [c["name"] for c in checks]}, role="operator")
    api.ok("POST", f"decisions/{proposed['id']}/approve/", {"reason": "Agreed."})
    api.configure({"policy": {"window_days": 1}})

    def records():
        return api.one("decisions/"), api.one("versions/"), list(AuditEntry.objects.values_list())

    before = records()
    assert prune(1).runs == 1
    assert records() == before


def test_executions_go_with_their_runs(api, finish_jobs):
    api.send([observed("current", run, observed_at=ago(days=days)) for run, days in (("old", 40), ("new", 1))])
    for run in ("old", "new"):
        api.ok("POST", "executions/", {"kind": "run_shadow", **observed("current", run)["run"]})
    prune(30)
    assert list(Execution.objects.values_list("run_ref", flat=True)) == ["new"]


def test_old_events_with_no_run_go(api):
    started = {"boundary": "runner_claim_started", "project_id": "shop"}
    api.send([started | {"observed_at": ago(days=days)} for days in (1, 40)], "events/")
    assert prune(30).events_without_run == 1
    assert StoredEvent.objects.count() == 1


def test_old_report_counts_lose_their_days_and_keep_their_total(api):
    api.send(aged(1))
    today = time.time_ns() // DAY
    for days in (5, 40, 41):
        ReportCount.objects.create(day=today - days, sender="runner", kind="events", outcome="url", n=days)
    assert prune(2).daily_report_counts == 2
    assert set(ReportCount.objects.filter(outcome="url").values_list("day", "n")) == {(today - 5, 5), (0, 81)}
    assert prune(2).daily_report_counts == 0
    assert ReportCount.objects.aggregate(total=Sum("n"))["total"] == 88


def test_expired_sessions_and_old_failed_sign_ins_go(db):
    for key, days in (("expired", -1), ("live", 1)):
        Session.objects.create(session_key=key, expire_date=timezone.now() + timedelta(days=days))
        LoginAttempt.objects.create(name_hash=key, time_ns=time.time_ns() + min(days, 0) * DAY)
    forget_sign_ins()
    assert [session.pk for session in Session.objects.all()] == ["live"]
    assert [attempt.name_hash for attempt in LoginAttempt.objects.all()] == ["live"]


def test_retention_is_off_until_it_is_set(api, settings, capsys):
    api.send(aged(4000))
    handlers.apply_retention()
    assert main(["prune"]) == 0
    assert "Retention is off" in capsys.readouterr().err and refs()
    settings.PILOT = settings.PILOT.model_copy(update={"retention_days": 30})
    handlers.apply_retention()
    assert not refs()


def test_the_command_says_what_it_did_within_one_project(api, capsys):
    api.send(aged(40) + aged(5) + aged(40, "elsewhere", project="bank"))
    assert main(["prune", "--days", "2", "--dry-run", "--output", "json"]) == 0
    assert json.loads(capsys.readouterr().out)["runs"] == 2
    assert main(["prune", "--days", "2", "--project", "shop"]) == 0
    assert capsys.readouterr().out == "shop billing: 1 run; 1 kept as evidence\nRemoved 1 run older than 2 days.\n"
    assert refs() == {"day-5", "elsewhere"}


@pytest.mark.parametrize("flags", [["0"], ["-1"], ["nan"], ["1e9"], ["1", "--project", ""], ["1", "--project", "typo"]])
def test_a_doubtful_argument_removes_nothing(api, flags):
    api.send(aged(40))
    assert main(["prune", "--days", *flags]) == 2
    assert refs()


def test_an_open_divergence_keeps_its_newest_runs_until_it_is_decided(api, monkeypatch):
    monkeypatch.setattr(run_retention, "_KEPT_OF_A_DIVERGENCE", 2)
    api.send([report for days in (40, 41, 42) for report in aged(days, shadow={"status": "failed"})])
    pruned = prune(30)
    assert (pruned.runs, pruned.kept_as_evidence, refs()) == (1, 2, {"day-40", "day-41"})
    divergence = f"divergences/{api.one('divergences/', state='open')['id']}/"
    api.ok("POST", f"{divergence}fix/", {"reason": "Mended."})
    assert prune(30).runs == 0  # nothing has tried the fix
    api.ok("POST", f"{divergence}accept/", {"reason": "No such input will come again."})
    assert prune(30).runs == 2


def test_an_old_run_stays_while_a_recent_refusal_leaves_it_unconfirmed(api):
    reports = aged(40)
    api.send(reports + aged(41))
    api.post("observations/", reports[1] | {"status": "failed", "safe_summary": "see /srv/job/out.log"})
    pruned = prune(30)
    assert (pruned.runs, pruned.kept_as_evidence, refs()) == (1, 1, {"day-40"})
    api.send(reports)
    assert prune(30).runs == 1


def test_a_run_is_as_old_as_its_later_side(api):
    api.send([observed("shadow", observed_at=ago(days=40)), observed("current", observed_at=ago(days=20))])
    assert prune(30).runs == 0
