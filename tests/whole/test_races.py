"""Requests that arrive together give one right result."""

import json
import random
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.reports import both, step, unique
from tests.support.site import wait_for


@pytest.fixture
def server(two_processes):
    return two_processes


def together(server, *requests):
    """Posts each (route, body, role) at the same moment."""
    gate = threading.Barrier(len(requests))

    def post(request):
        route, body, role = request
        gate.wait()
        return server.post(route, body, role=role)

    with ThreadPoolExecutor(len(requests)) as pool:
        return list(pool.map(post, requests))


def statuses(answers):
    return Counter(answer.status_code for answer in answers)


def version(project, *ids, label="", **keys):
    source = json.dumps({"workflow": "billing", "steps": [{"id": each} for each in ids], **keys})
    return {"project_id": project, "filename": "w.json", "source": source, "workflow_version": label}


def test_overlapping_batches_store_each_report_once_and_pair_every_run(server):
    project = unique()
    reports = [
        report
        for n in range(60)
        for report in both(
            str(n),
            {"status": "failed"} if n % 3 == 0 else {},
            project=project,
            automation=f"a{n % 4}",
            steps=[step("s")],
        )
    ]
    dice = random.Random(1)
    batches = [dice.sample(reports[side::2], 60) for side in (0, 1) * 4]

    answers = together(server, *(("observations/", batch, "reporter") for batch in batches))

    assert statuses(answers) == {200: 8}
    assert sum(answer.json()["accepted"] for answer in answers) == 120
    assert Counter(row["verdict"] for row in server.rows("runs/", project_id=project)) == {"match": 40, "mismatch": 20}
    assert [row["count"] for row in server.rows("divergences/", project_id=project)] == [5] * 4


def test_a_rule_that_races_with_reports_judges_them_all(server):
    project = unique()

    def batch(name):
        shadow = {"fields": {"host": "b"}}
        return [r for n in range(20) for r in both(f"{name}-{n}", shadow, project=project, fields={"host": "a"})]

    server.send(batch("first"))
    rule = {"project_id": project, "kind": "ignore", "field": "fields", "key": "host", "reason": "Differs by design."}
    requests = [("observations/", batch(n), "reporter") for n in range(5)]
    assert statuses(together(server, *requests, ("rules/", rule, "approver"))) == {200: 5, 201: 1}
    wait_for(lambda: len(server.rows("runs/", project_id=project, verdict="excused")) == 120)


def test_racing_versions_make_one_line_of_descent(server):
    project = unique()
    same = together(server, *[("versions/", version(project, "a"), "operator")] * 6)
    assert statuses(same) == {201: 1, 200: 5}
    one_label = together(
        server, *(("versions/", version(project, "a", f"b{n}", label="v2"), "operator") for n in range(6))
    )
    assert statuses(one_label) == {201: 1, 409: 5}
    different = together(server, *(("versions/", version(project, "a", f"c{n}"), "operator") for n in range(6)))
    assert statuses(different) == {201: 6}

    rows = server.rows("versions/", project_id=project)
    assert Counter(row["state"] for row in rows) == {"active": 1, "superseded": 7}
    assert len({row["parent"] for row in rows}) == 8


def test_of_racing_verdicts_on_rival_rewrites_at_most_one_becomes_active(server):
    project = unique()
    server.ok("POST", "versions/", version(project, "a"))
    rivals = [server.ok("POST", "versions/", version(project, name, rewrite=True), role="operator") for name in "bc"]
    approvals = [(f"versions/{rival['id']}/approve/", {"reason": "Read it."}) for rival in rivals]

    answers = together(server, *((*approval, role) for approval in approvals for role in ("approver", "admin")))

    assert statuses(answers) == {200: 1, 409: 3}
    states = Counter(row["state"] for row in server.rows("versions/", project_id=project))
    assert states == {"active": 1, "superseded": 1, "stale": 1}


def test_racing_proposals_and_verdicts_make_one_decision_and_an_unbroken_audit_log(server):
    project = unique()
    server.send(both(project=project))
    automation = f"automations/{server.one('automations/', project_id=project)['id']}/"
    override = [check["name"] for check in server.get(f"{automation}readiness/")["checks"] if check["state"] != "pass"]
    about = {"project_id": project, "automation_id": "billing", "reason": "Agreed."}

    proposals = together(
        server, *[("decisions/", about | {"action": "cut_over", "override": override}, "operator")] * 4
    )
    assert statuses(proposals) == {201: 1, 409: 3}

    decision = f"decisions/{server.one('decisions/', project_id=project)['id']}/"
    verdicts = [(f"{decision}approve/", {"reason": "Agreed."}, role) for role in ("approver", "admin") * 2]
    assert statuses(together(server, *verdicts)) == {200: 1, 409: 3}
    assert server.get(automation)["stage"] == "cut_over"

    rollbacks = together(server, *[("decisions/", about | {"action": "roll_back"}, "operator")] * 4)
    assert statuses(rollbacks) == {201: 1, 409: 3}
    assert server.command("audit", "verify").returncode == 0
