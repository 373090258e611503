import pytest

from pilot.durable.models import Execution
from pilot.durable.outcomes import Progress
from pilot.intake.models import Intake
from tests.durable.fakes import MARKER, UNSAFE
from tests.support.reports import run_ref

pytestmark = pytest.mark.usefixtures("sandbox")

FORM = {"kind": "test_execution", **run_ref(), "connection": "staging", "status": "verifying"}


def test_the_form_starts_a_test_execution_with_its_outcome(signed_in):
    answer = signed_in("operator").post("/executions/new/", {**FORM, "evidence_refs": " log:1  log:2 "})
    execution = Execution.objects.get()
    assert answer["Location"] == f"/executions/{execution.pk}/"
    assert execution.request.outcome.evidence_refs == ("log:1", "log:2")


def test_a_refused_form_is_not_sent_back(signed_in):
    answer = signed_in("operator").post("/executions/new/", {**FORM, "evidence_refs": UNSAFE})
    assert (answer.status_code, MARKER in answer.text, Execution.objects.count()) == (400, False, 0)


def test_starting_a_chain_from_an_intake_offers_only_sandboxes_or_says_how_to_add_one(api, signed_in, monkeypatch):
    api.ok("POST", "intakes/", {"project_id": "shop", "kind": "jira_issue_key", "ticket_key": "OPS-1"})
    address = f"/executions/new/?kind=chain_shadow&intake={Intake.objects.get().pk}"
    text = signed_in("operator").get(address).text
    assert 'required value="jira:OPS-1"' in text
    assert [name for name in ("staging", "live", "posted") if f'<option value="{name}"' in text] == ["staging"]
    assert signed_in("operator", "elsewhere", name="outsider").get(address).status_code == 404
    monkeypatch.delenv("PILOT_CONNECTIONS")
    assert "no connection is marked as a sandbox" in signed_in("operator").get(address).text


def test_what_a_port_said_stays_text_and_only_an_operator_gets_buttons(signed_in):
    signed_in("operator").post("/executions/new/", FORM)
    stop = {"stage": "<s>", "step": "await_stage", "reason": "<b>held", "next_action": "<i>approve"}
    progress = Progress(stop=stop, stages=[{"stage_ref": "<s>", "workflow_ref": "w"}])
    Execution.objects.update(state="blocked", progress_json=progress.model_dump_json(exclude_defaults=True))
    address = f"/executions/{Execution.objects.get().pk}/"
    viewers, operators = (signed_in(role).get(address).text for role in ("viewer", "operator"))
    assert "&lt;b&gt;held" in viewers
    assert not any(tag in viewers for tag in ("<s>", "<b>", "<i>"))
    assert ("/retry/" in viewers, "/retry/" in operators) == (False, True)


def test_the_list_filters_and_tells_no_data_from_no_match(signed_in, django_assert_max_num_queries):
    client = signed_in("operator")
    assert "No executions yet" in client.get("/executions/").text
    for number in range(12):
        client.post("/executions/new/", {**FORM, "run_id": f"run-{number}"})
    with django_assert_max_num_queries(7):
        assert client.get("/executions/?state=queued").text.count('class="row"') == 12
    assert "No execution matches" in client.get("/executions/?state=failed").text
    assert "No executions yet" in signed_in("viewer", "elsewhere").get("/executions/").text
