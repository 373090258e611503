"""Starting, cancelling and listing executions. No worker runs here, so they stay queued."""

import pytest

from pilot.durable.models import Execution
from tests.durable.fakes import MARKER, UNSAFE
from tests.support.reports import observed, run_ref

pytestmark = pytest.mark.usefixtures("sandbox")

SHADOW = {"kind": "run_shadow", **run_ref()}
TEST = {"kind": "test_execution", **run_ref()}
CHAIN = {"kind": "chain_shadow", "project_id": "shop", "chain_ref": "release", "input_ref": "jira:OPS-1"}


@pytest.fixture(autouse=True)
def known(api):
    api.send(observed("current"))
    api.ok("POST", "intakes/", {"project_id": "shop", "kind": "jira_issue_key", "ticket_key": "OPS-1"})


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (SHADOW, ("billing", "run-1", "posted", False)),
        ({"kind": "run_shadow", "run": run_ref(), "connection": "live"}, ("billing", "run-1", "live", False)),
        ({**SHADOW, "connection": "staging"}, ("sandbox:billing", "run-1", "staging", True)),
        (TEST, ("sandbox:billing", "run-1", "staging", True)),
        (CHAIN, ("chain:release", "jira:OPS-1", "staging", True)),
    ],
)
def test_an_execution_is_queued_under_the_run_that_it_will_file(api, body, expected):
    answer = api.post("executions/", body, role="operator")
    started = answer.json()
    assert (answer.status_code, started["state"], started["started_by"]) == (201, "queued", "operator-bot")
    assert tuple(started[key] for key in ("automation_id", "run_id", "connection", "sandbox")) == expected
    assert api.one("executions/", kind=body["kind"], state="queued") == started


@pytest.mark.parametrize(
    ("body", "field", "rule"),
    [
        ({**TEST, "connection": "live"}, "connection", "not_a_sandbox"),
        ({**CHAIN, "connection": "posted"}, "connection", "not_a_sandbox"),
        ({**SHADOW, "connection": MARKER}, "connection", "unknown_connection"),
        ({**SHADOW, "project_id": "other", "connection": "live"}, "connection", "unknown_connection"),
        ({**SHADOW, "connection": UNSAFE}, "connection", "url"),
        ({**SHADOW, "url": UNSAFE}, "url", "unknown_key"),
        ({**SHADOW, "run_id": MARKER}, "run_id", "unknown_run"),
        ({**SHADOW, "project_id": MARKER}, "run_id", "unknown_run"),
        ({**SHADOW, "chain_ref": "release"}, "chain_ref", "wrong_kind"),
        ({**SHADOW, "run": run_ref("another")}, "run_id", "run_conflict"),
        ({**CHAIN, "input_ref": "jira:OPS-2"}, "input_ref", "unknown_intake"),
        ({**CHAIN, "chain_ref": ""}, "chain_ref", "required"),
        ({**CHAIN, "chain_ref": "c" * 195}, "chain_ref", "too_long"),
        ({**CHAIN, "stage_timeout_seconds": 0}, "stage_timeout_seconds", "out_of_range"),
        ({**TEST, "automation_id": "a" * 193}, "automation_id", "too_long"),
        ({**TEST, "outcome": {"status": "ok", "safe_summary": UNSAFE}}, "outcome.safe_summary", "url"),
        (
            {**TEST, "outcome": {"status": "failed", "failure_category": MARKER}},
            "outcome.failure_category",
            "unknown_failure_category",
        ),
        ({"kind": MARKER}, "kind", "unknown_value"),
    ],
)
def test_a_refusal_names_its_rule_and_creates_nothing(api, body, field, rule):
    answer = api.post("executions/", body)
    assert (answer.status_code, [(e["field"], e["rule"]) for e in answer.json()["errors"]]) == (400, [(field, rule)])
    assert MARKER.encode() not in answer.content
    assert (Execution.objects.count(), len(api.rows("projects/"))) == (0, 1)


def test_with_no_sandbox_nothing_that_changes_a_system_starts(api, monkeypatch):
    monkeypatch.delenv("PILOT_CONNECTIONS")
    assert [api.post("executions/", body).json()["errors"][0]["rule"] for body in (TEST, CHAIN)] == [
        "not_a_sandbox"
    ] * 2


def test_nothing_starts_while_the_durable_shadow_is_off(api, settings):
    settings.PILOT = settings.PILOT.model_copy(update={"durable_enabled": False})
    assert api.post("executions/", SHADOW).status_code == 409


def test_a_run_has_one_unfinished_execution_which_can_be_cancelled_and_retried(api):
    first = api.ok("POST", "executions/", CHAIN)
    route = f"executions/{first['id']}/"
    assert (api.post("executions/", CHAIN).status_code, api.post(route + "retry/").status_code) == (409, 409)
    cancelled = api.ok("POST", route + "cancel/", role="operator")
    assert (cancelled["state"], cancelled["cancelled_by"]) == ("cancelled", "operator-bot")
    assert api.post(route + "cancel/").status_code == 409
    api.ok("POST", route + "retry/")
    assert [row["state"] for row in api.rows("executions/", automation_id="chain:release")] == ["queued", "cancelled"]


def test_a_viewer_only_reads_and_an_outsider_sees_nothing(api):
    route = f"executions/{api.ok('POST', 'executions/', SHADOW)['id']}/"
    calls = [("GET", route), ("POST", route + "cancel/"), ("POST", route + "retry/"), ("POST", "executions/", TEST)]
    outsider = api.token("operator", "elsewhere", owner="outsider")
    assert [api.call(*call, role="viewer").status_code for call in calls] == [200, 403, 403, 403]
    assert [api.call(*call, token=outsider).status_code for call in calls] == [404, 404, 404, 403]
    assert api.get("executions/", token=outsider)["results"] == []


def test_starting_cancelling_and_retrying_are_audited(api):
    first = api.ok("POST", "executions/", CHAIN, role="operator")["id"]
    api.ok("POST", f"executions/{first}/cancel/", role="operator")
    assert api.post(f"executions/{first}/cancel/", {}).status_code == 409
    second = api.ok("POST", f"executions/{first}/retry/", role="operator")["id"]
    entries = [entry for entry in api.rows("audit/", project_id="shop") if entry["action"].startswith("execution.")]
    assert [(e["action"], e["subject"], e["actor"], e["details"].get("retry_of")) for e in entries] == [
        ("execution.start", f"execution:{second}", "operator-bot", first),
        ("execution.cancel", f"execution:{first}", "operator-bot", None),
        ("execution.start", f"execution:{first}", "operator-bot", None),
    ]
