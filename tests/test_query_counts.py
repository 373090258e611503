"""A count that changes here is a change in speed. One that grows with the data is a fault."""

import pytest

from pilot.cutover.readiness.services import refresh_all
from pilot.runs.models import Automation, Divergence, Rule, Run
from pilot.versions.models import Workflow
from tests.support.queries import statements
from tests.support.reports import ago, both, passed, step
from tests.support.versions import chain, recorded

# Each includes six for the frame: the session, its user, the notice about workers, and three for the inbox's count.
PAGES = {
    "/": 18,
    "/status/": 14,
    "/inbox/": 17,
    "/automations/{automation}/": 49,
    "/runs/?project_id=shop&automation_id=billing": 14,
    "/runs/": 9,
    "/runs/?cursor=after.9000000000000000000.1": 9,
    "/runs/?project_id=shop&verdict=match,mismatch": 10,
    "/runs/?q=run": 13,
    "/runs/?flag=anomaly": 10,
    "/runs/?divergence={divergence}": 9,
    "/runs/?rule={rule}": 9,
    "/runs/?workflow_version=1": 12,
    "/runs/?step=load&step_status=failed": 10,
    "/runs/{run}/": 23,
    "/divergences/": 13,
    "/divergences/{divergence}/": 15,
    "/rules/": 10,
    "/audit/": 10,
    "/imports/": 8,
    "/automations/{automation}/readiness/": 51,
    "/workflows/{workflow}/steps/": 13,
}


def queries_of(work, *arguments):
    """Without those that only one of the databases, or a test's transaction, needs."""
    with statements() as queries:
        work(*arguments)
    return sum("SAVEPOINT" not in sql and "FOR NO KEY UPDATE" not in sql for sql in queries)


def report(api, name, automation):
    """One run of each sort, a rule, and causes that no other call has."""
    keys = {"automation": automation, "workflow": "billing", "workflow_version": "1", "duration_ms": 5}
    keys |= {"steps": [step("load"), step("save")], "observed_at": ago(hours=1)}
    broken = {"steps": [step("load", "failed")], "fields": {name: 1}}
    api.send(both(f"run-{name}", **keys) + both(f"bad-{name}", broken, **keys))
    rows = {"file": "0" * 16, "first_row": 0, "rows": both(f"noisy-{name}", {"fields": {f"noise-{name}": 1}}, **keys)}
    assert api.ok("POST", f"imports/{api.ok('POST', 'imports/')['id']}/rows/", rows)["accepted"] == 2
    api.send(passed("reported", f"run-{name}", automation=automation), "events/")
    rule = {"kind": "ignore", "field": "fields", "key": f"noise-{name}", "reason": "Noise"}
    api.ok("POST", "rules/", {"project_id": "shop", "automation_id": automation, **rule})


def test_a_page_takes_a_fixed_number_of_queries(api, signed_in, finish_jobs):
    recorded(api, chain("load", "save", version="1"))
    report(api, "first", "billing")
    ids = {
        model.__name__.lower(): model.objects.earliest("pk").pk for model in (Automation, Divergence, Rule, Workflow)
    }
    ids["run"] = Run.objects.get(ref="bad-first").pk
    client = signed_in()

    def show(address):
        assert client.get(address.format(**ids)).status_code == 200

    finish_jobs()
    refresh_all()
    assert {address: queries_of(show, address) for address in PAGES} == PAGES
    for number in range(4):
        report(api, f"more-{number}", ["billing", f"job-{number}"][number % 2])
    finish_jobs()
    refresh_all()
    assert {address: queries_of(show, address) for address in PAGES} == PAGES


def observations(run):
    return both(run, {"status": "failed"}, steps=[step("load")])


def events(run):
    return [passed(boundary, run) for boundary in ("claimed", "reported")]


@pytest.mark.parametrize(("build", "new", "again"), [(observations, 23, 11), (events, 11, 11)])
def test_a_batch_of_reports_takes_as_many_queries_as_one_run(api, build, new, again):
    route = f"{build.__name__}/"
    api.send(build("first"), route)
    one, batch = build("only"), [record for number in range(250) for record in build(f"run-{number}")]
    assert [queries_of(api.send, records, route) for records in (one, batch, one, batch)] == [new, new, again, again]
