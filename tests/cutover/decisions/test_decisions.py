import hashlib
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from pilot.audit.models import AuditEntry
from pilot.cutover.models import Decision
from pilot.runs.models import Automation, Divergence, Run
from pilot.runs.retention.services import remove_runs
from tests.cutover.history import WHY, cut_over, decision, diverge, make_ready, propose, push, readiness, refusal, runs
from tests.support.reports import ago, both, observed, step, unique


def stage():
    return Automation.objects.get().stage


def test_a_proposal_changes_nothing_until_a_second_person_approves_it(api):
    make_ready(api)
    route = propose(api)
    assert (api.get(route)["state"], api.get(route)["evidence"], stage()) == ("proposed", None, "shadow")
    assert api.post(f"{route}approve/", WHY, role="operator").status_code == 403
    approved = api.ok("POST", f"{route}approve/", WHY)
    assert (approved["state"], approved["decided_by"], stage()) == ("approved", "approver-bot", "cut_over")
    entry = AuditEntry.objects.latest("id")
    assert (entry.action, entry.details["evidence_sha256"]) == ("decision.approve", approved["evidence_sha256"])
    before = AuditEntry.objects.get(id=entry.id - 1)
    assert approved["evidence"]["audit_head"] == {"count": before.id, "sha256": before.sha256}


def test_another_token_of_the_proposer_cannot_approve_unless_self_approval_is_on(api, settings):
    make_ready(api)
    first, second = api.token("approver", owner="solo"), api.token("approver", "shop", owner="solo")
    route = f"decisions/{api.ok('POST', 'decisions/', decision(), token=first)['id']}/approve/"
    assert refusal(api.post(route, WHY, token=second)) == (403, "self_approval")
    settings.PILOT = settings.PILOT.model_copy(update={"self_approval": True})
    approved = api.ok("POST", route, WHY, token=second)
    assert approved["self_approved"] is approved["evidence"]["decision"]["self_approved"] is True


def test_every_unmet_check_must_be_overridden_by_name(api):
    api.send(runs())
    api.send(observed("current", "alone"))
    errors = api.post("decisions/", decision()).json()["errors"]
    assert [error["message"].split()[1] for error in errors] == ["agreement", "coverage"]
    assert refusal(api.post("decisions/", decision(override=["agreement"]))) == (409, "check_unmet")
    assert not Decision.objects.exists()
    record = cut_over(api, override=["soak", "coverage", "agreement", "soak"])["evidence"]["decision"]
    assert (record["override"], record["overridden"]) == (["agreement", "coverage", "soak"], ["agreement", "coverage"])


def test_approval_is_refused_for_what_went_wrong_since_the_proposal(api):
    make_ready(api)
    route = propose(api, override=["agreement"])
    diverge(api)
    assert refusal(api.post(f"{route}approve/", WHY)) == (409, "check_unmet")
    assert (api.get(route)["state"], api.get(route)["decided_by"], stage()) == ("proposed", None, "shadow")


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (decision(override=["everything"]), (400, "unknown_value")),
        (decision(override="agreement"), (400, "not_a_list")),
        (decision("roll_back", override=["soak"]), (400, "wrong_action")),
        (decision(reason=""), (400, "required")),
        (decision(automation_id="unheard-of"), (400, "unknown_automation")),
        (decision("roll_back"), (409, "not_cut_over")),
    ],
)
def test_a_request_that_makes_no_sense_is_refused(api, body, expected):
    api.send(both())
    assert refusal(api.post("decisions/", body)) == expected


def test_a_reason_that_holds_a_secret_is_refused_and_not_repeated(api):
    make_ready(api)
    answer = api.post(f"{propose(api)}approve/", {"reason": "ok with password=hunter2"})
    assert (answer.status_code, stage()) == (400, "shadow")
    assert b"hunter2" not in answer.content


def test_a_sandbox_cannot_be_cut_over_by_any_override(api):
    make_ready(api)
    Automation.objects.update(is_sandbox=True)
    assert refusal(api.post("decisions/", decision(override=["source"]))) == (409, "sandbox")


def test_one_proposal_waits_at_a_time_and_is_decided_once(api):
    make_ready(api)
    route = propose(api)
    assert refusal(api.post("decisions/", decision())) == (409, "already_proposed")
    assert refusal(api.post(f"{route}withdraw/", WHY)) == (403, "not_the_proposer")
    assert api.post(f"{route}decline/", WHY, role="operator").status_code == 403
    api.ok("POST", f"{route}withdraw/", WHY, role="operator")
    assert refusal(api.post(f"{route}approve/", WHY)) == (409, "already_decided")
    api.ok("POST", f"{propose(api)}decline/", WHY)
    cut_over(api)
    assert refusal(api.post("decisions/", decision())) == (409, "already_cut_over")
    assert [row["state"] for row in api.rows("decisions/")] == ["approved", "declined", "withdrawn"]
    assert len(api.rows("decisions/", state="declined", project_id="shop")) == 1
    assert refusal(api.call("GET", f"{route}evidence.json")) == (409, "no_evidence")


def test_an_outsider_neither_sees_nor_touches_a_decision(api):
    make_ready(api)
    route, outsider = propose(api), api.token("approver", "other")
    assert api.get("decisions/", token=outsider)["results"] == []
    for tail in ("", "evidence.json", "evidence.html"):
        assert api.call("GET", route + tail, token=outsider).status_code == 404
    assert api.post(f"{route}approve/", WHY, token=outsider).status_code == 404
    assert api.post("decisions/", decision(), token=outsider).status_code == 403
    assert api.post("decisions/", decision(), role="viewer").status_code == 403


def test_the_evidence_holds_what_the_decision_rested_on_and_never_changes(api):
    push(api, "1", "pay")
    pk = make_ready(api, workflow_version="1", steps=[step("pay")])
    api.send(both("noisy", {"attempt_count": 2}, workflow_version="1"))
    api.send(both("odd", {"fields": {"größe": 1}}, workflow_version="1"))
    rule = api.ok("POST", "rules/", {"project_id": "shop", "kind": "ignore", "field": "attempt_count", **WHY})
    api.ok("POST", f"divergences/{Divergence.objects.get(count=1).pk}/accept/", WHY)
    api.post("observations/", observed("current", ""))
    approved = cut_over(api)
    evidence, route = approved["evidence"], f"decisions/{approved['id']}/"
    assert (evidence["readiness"]["excused"], evidence["policy"]["max_mismatch_rate"]) == (2, 0.25)
    assert [(row["id"], row["scope"], row["runs_touched"]) for row in evidence["rules"]] == [(rule["id"], "project", 1)]
    assert [(row["state"], row["runs_in_evidence"]) for row in evidence["divergences"]] == [("accepted", 1)]
    assert [(row["state"], row["reported_by"]) for row in evidence["versions"]] == [("active", ["current", "shadow"])]
    assert [row["count"] for row in evidence["refused_reports"]] == [1]
    files = [api.call("GET", f"{route}evidence.{kind}").content for kind in ("json", "html")]
    assert hashlib.sha256(files[0]).hexdigest() == approved["evidence_sha256"]
    assert json.dumps(evidence, sort_keys=True, separators=(",", ":")).encode() == files[0]

    api.ok("DELETE", f"rules/{rule['id']}/")
    api.configure({"policy": None})
    remove_runs(pk, list(Run.objects.values_list("pk", flat=True)))
    assert api.get(route) == approved
    assert [api.call("GET", f"{route}evidence.{kind}").content for kind in ("json", "html")] == files


def test_after_a_cutover_a_silent_old_side_is_fine_and_a_mismatch_is_not(api):
    pk = make_ready(api)
    api.send(observed("shadow", "clock-ahead", observed_at=ago(hours=-1)))
    cut_over(api)
    api.send(observed("shadow", "alone", observed_at=ago(seconds=0), workflow_version="2"))
    diverge(api, "from-before", observed_at=ago(hours=1))
    assert [api.run(ref)["verdict"] for ref in ("clock-ahead", "alone")] == ["unpaired", "unpaired"]
    assert readiness(api)["verdict"] == "ready"
    diverge(api)
    # Neither a new version nor a restart makes it go away.
    api.send(both("next", workflow_version="3", observed_at=ago(seconds=0)))
    assert refusal(api.post(f"automations/{pk}/restart-evidence/", WHY)) == (409, "already_cut_over")
    assert readiness(api)["verdict"] == "not_ready"


def test_a_rollback_takes_effect_at_once_keeps_its_grounds_and_starts_the_evidence_anew(api):
    make_ready(api)
    cut_over(api)
    diverge(api)
    api.send([observed("shadow", ref, observed_at=ago(hours=hours)) for ref, hours in (("then", 0), ("ahead", -1))])
    rollback = api.ok("POST", "decisions/", decision("roll_back"), role="operator")
    assert (rollback["state"], rollback["self_approved"], stage()) == ("approved", False, "rolled_back")
    assert rollback["evidence"]["readiness"]["mismatches"] == 1
    assert [api.run(ref)["verdict"] for ref in ("then", "ahead")] == ["unpaired", "pending"]
    found = readiness(api)
    assert (found["compared"], found["evidence_start"]["cause"]) == (0, "rollback")
    cut_over(api, override=found["unmet"])
    assert (stage(), readiness(api)["evidence_start"]["cause"]) == ("cut_over", "cutover")


def test_people_who_act_at_once_give_one_proposal_one_decision_and_one_rollback(server):
    project = unique()
    make_ready(server, project)

    def at_once(calls):
        start = threading.Barrier(len(calls))

        def call(route, body, role):
            start.wait()
            return server.post(route, body, role=role).status_code

        with ThreadPoolExecutor(len(calls)) as pool:
            return sorted(pool.map(lambda arguments: call(*arguments), calls))

    everything = ["agreement", "coverage", "failure_paths", "soak", "freshness", "outputs", "success_paths"]
    for verbs in (("decline", "decline"), ("approve", "approve"), ("approve", "decline")):
        assert at_once([("decisions/", decision(project=project, override=everything), "operator")] * 3) == [
            201,
            409,
            409,
        ]
        route = f"decisions/{server.one('decisions/', project_id=project, state='proposed')['id']}/"
        deciders = [(f"{route}{verb}/", WHY, role) for verb, role in zip(verbs, ("approver", "admin"), strict=True)]
        assert at_once(deciders * 2) == [200, 409, 409, 409]
        is_approved = server.get(route)["state"] == "approved"
        rollbacks = at_once([("decisions/", decision("roll_back", project), "operator")] * 2)
        assert rollbacks == [201 if is_approved else 409, 409]
    actions = [entry["action"] for entry in server.rows("audit/", project_id=project)]
    assert actions.count("decision.approve") + actions.count("decision.decline") == 3


def test_frozen_evidence_of_format_1_still_verifies_and_is_drawn(api, signed_in):
    frozen = Path(__file__).with_name("evidence-format-1.json").read_bytes()  # as 1.0.0 wrote it
    sha256 = hashlib.sha256(frozen).hexdigest()
    make_ready(api)
    route = f"decisions/{cut_over(api)['id']}/"
    Decision.objects.update(evidence_json=frozen.decode(), evidence_sha256=sha256)
    assert api.call("GET", f"{route}evidence.json").content == frozen
    evidence = api.get(route)["evidence"]
    assert (evidence["format"], evidence) == (1, json.loads(frozen))
    for page in (signed_in().get(f"/{route}"), api.call("GET", f"{route}evidence.html")):
        for phrase in (sha256, "Ready to cut over", "0 mismatches in 12 runs", 'id="check-failure_paths"'):
            assert phrase in page.content.decode()
