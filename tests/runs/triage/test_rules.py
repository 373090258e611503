import signal
from collections import Counter

import pytest

from pilot.runs.judging import services as rejudging
from pilot.runs.models import Automation, Rule
from pilot.runs.triage import preview, services
from tests.support.reports import both
from tests.support.site import wait_for

DONE = {"kind": "equivalent", "field": "status", "pairs": [["completed", "done"]]}
STAMP = {"kind": "ignore", "field": "fields", "key": "stamp"}


def rule(definition, **keys):
    return {"project_id": "shop", "automation_id": "billing", "reason": "Harmless", **definition, **keys}


def verdicts(api):
    return Counter(row["verdict"] for row in api.rows("runs/"))


def test_a_rule_does_what_its_preview_said_and_deleting_it_undoes_that(api):
    api.send(both("same") + both("a", {"status": "done"}) + both("b", {"status": "DONE"}))
    api.send(both("half", {"status": "done", "attempt_count": 2}) + both("bad", {"status": "failed"}))
    expected = {"would_excuse": 2, "of": 5, "mismatches": 4, "partly": 1, "would_reopen": 0}
    expected |= {"would_unfix": 0, "key_is_unknown": False}
    assert api.ok("POST", "rules/preview/", rule(DONE, reason=None), role="viewer") == expected
    assert (api.rows("rules/"), verdicts(api)) == ([], {"match": 1, "mismatch": 4})

    made = api.ok("POST", "rules/", rule(DONE))
    assert verdicts(api) == {"match": 1, "excused": 2, "mismatch": 2}
    row = api.one("rules/")
    assert (row["excused"], row["partly"], row["author"], row["pairs"]) == (2, 1, "approver-bot", DONE["pairs"])
    assert api.ok("POST", "rules/preview/", rule(DONE))["would_excuse"] == 0

    assert api.call("DELETE", f"rules/{made['id']}/").status_code == 204
    assert verdicts(api) == {"match": 1, "mismatch": 4}
    assert [(row["action"], row["details"]["rule"]) for row in api.rows("audit/", subject=f"rule:{made['id']}")] == [
        ("rule.delete", DONE),
        ("rule.add", DONE),
    ]


def test_the_preview_knows_that_no_rule_excuses_a_hang(api):
    api.send(both(shadow={"status": "running"}))
    hang = rule(DONE, pairs=[["completed", "running"]])
    assert api.ok("POST", "rules/preview/", hang)["would_excuse"] == 0
    api.ok("POST", "rules/", hang)
    assert verdicts(api) == {"mismatch": 1}


def test_the_preview_knows_that_an_acceptance_covers_only_its_own_runs_and_cause(api):
    api.send(both("into", {"status": "done", "fields": {"stamp": 1}}) + both("plain", {"status": "done"}))
    api.send(both("out-of", {"attempt_count": 2, "fields": {"stamp": 1}}))
    for name in ("plain", "out-of"):
        api.ok("POST", f"divergences/{api.run(name)['divergence']}/accept/", {"reason": "Known"})
    answer = api.ok("POST", "rules/preview/", rule(STAMP))
    assert (answer["would_excuse"], answer["would_reopen"], answer["partly"]) == (0, 1, 1)
    api.ok("POST", "rules/", rule(STAMP))
    assert [api.run(name)["verdict"] for name in ("into", "out-of")] == ["mismatch", "mismatch"]


def test_the_preview_takes_the_newest_runs_of_the_whole_project(api, monkeypatch):
    monkeypatch.setattr(preview, "NEWEST", 3)
    for hour, automation in enumerate(["billing", "mail", "billing", "mail", "mail"]):
        shadow = {"status": "done"} if hour != 3 else {}
        api.send(both(f"run-{hour}", shadow, automation=automation, observed_at=f"2026-01-01T0{hour}:00:00Z"))
    answer = api.ok("POST", "rules/preview/", rule(DONE, automation_id=None))
    assert (answer["would_excuse"], answer["of"]) == (2, 3)


def test_a_project_rule_covers_later_automations_and_no_other_project(api):
    api.send(both("first", {"status": "done"}) + both("foreign", {"status": "done"}, project="bank"))
    api.ok("POST", "rules/", rule(DONE, automation_id=None))
    api.send(both("later", {"status": "done"}, automation="mail"))
    assert [api.run(name)["verdict"] for name in ("first", "later", "foreign")] == ["excused", "excused", "mismatch"]
    assert api.one("rules/", automation_id="mail")["excused"] == 2
    assert api.rows("rules/", automation_id="unknown") == []


def test_a_rule_sent_twice_is_kept_once_and_a_project_holds_a_limited_number(api, monkeypatch):
    monkeypatch.setattr(services, "MAX_RULES", 1)
    api.send(both())
    assert [api.post("rules/", rule(one)).status_code for one in (DONE, DONE, STAMP)] == [201, 200, 409]
    assert Rule.objects.count() == 1


@pytest.mark.parametrize(
    ("keys", "field", "refusal"),
    [
        ({"project_id": "shpo"}, "project_id", "unknown_project"),
        ({"automation_id": "biling"}, "automation_id", "unknown_automation"),
        ({"field": "status", "key": None}, "field", "status_not_ignorable"),
        ({"reason": ""}, "reason", "required"),
        ({"kind": "tolerance"}, "absolute", "wrong_kind"),
    ],
)
def test_a_rule_that_makes_no_sense_is_refused(api, keys, field, refusal):
    api.send(both())
    [error] = api.post("rules/", rule(STAMP, **keys)).json()["errors"]
    assert (error["field"], error["rule"], Rule.objects.count()) == (field, refusal, 0)


def test_rules_take_an_approver_of_the_project(api):
    api.send(both())
    route = f"rules/{api.ok('POST', 'rules/', rule(DONE))['id']}/"
    outsider = api.token("approver", "elsewhere")
    assert api.post("rules/", rule(STAMP), role="operator").status_code == 403
    assert api.call("DELETE", route, role="operator").status_code == 403
    assert [api.post(to, rule(STAMP), token=outsider).status_code for to in ("rules/", "rules/preview/")] == [403, 403]
    assert [api.call(method, route, token=outsider).status_code for method in ("GET", "DELETE")] == [404, 404]
    assert api.get("rules/", token=outsider)["results"] == []


def test_a_long_rejudging_shows_its_progress(api, signed_in, finish_jobs, monkeypatch):
    monkeypatch.setattr(rejudging, "BATCH", 2)
    monkeypatch.setattr("pilot.jobs.services._INLINE_SECONDS", 0)
    api.send([side for n in range(5) for side in both(f"run-{n}", {"status": "done"})])
    api.ok("POST", "rules/", rule(DONE))
    assert Automation.objects.get().is_rejudging
    assert "2 of about 5 runs" in signed_in().get("/rules/").text
    finish_jobs()
    assert "being judged again" not in signed_in().get("/rules/").text
    assert api.one("rules/")["excused"] == 5


CRASHING = """
import os, signal
from pilot.config.boot import boot
boot()
from pilot.core.actor import LOCAL
from pilot.jobs import services as queue
from pilot.runs.counts import changes as counting
from pilot.runs.judging import services as rejudging
from pilot.runs.ingest.services import ingest
from pilot.runs.triage.schemas import NewRule
from pilot.runs.triage.services import add_rule

ingest(LOCAL, "observations", {records})
rejudging.BATCH, queue._INLINE_SECONDS, queue.LEASE = 10, 60, 0
write, batches = counting.CountChanges.write, iter(range(3))

def write_then_die(changes):
    write(changes)
    if next(batches) == 2:
        os.kill(os.getpid(), signal.SIGKILL)

counting.CountChanges.write = write_then_die
add_rule(LOCAL, NewRule(**{rule}))
"""


def test_rejudging_that_is_killed_inside_a_batch_ends_after_a_restart_with_exact_counts(site):
    records = [side for n in range(45) for side in both(f"run-{n}", {"status": "done"})]
    program = site.folder / "crashing.py"
    program.write_text(CRASHING.format(records=records, rule=rule(DONE)))
    assert site.python(program, "-P").returncode == -signal.SIGKILL

    site.env["PILOT_DURABLE_ENABLED"] = "false"
    site.start()
    wait_for(lambda: not site.rows("runs/", verdict="mismatch"))
    assert (site.one("rules/")["excused"], len(site.rows("runs/")), site.rows("divergences/")) == (45, 45, [])
