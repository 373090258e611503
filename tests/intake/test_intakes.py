from playwright.sync_api import expect

from pilot.intake.models import Intake
from tests.support.reports import both, unique

TICKET = {"project_id": "shop", "kind": "jira_issue_key", "ticket_key": "OPS-7"}


def test_a_repeat_finds_the_first_within_its_project(api):
    answers = [api.post("intakes/", TICKET | {"project_id": project}) for project in ("shop", "shop", "bank")]
    assert [answer.status_code for answer in answers] == [201, 200, 201]
    assert answers[0].json() == answers[1].json() == api.one("intakes/", project_id="shop")


def test_a_result_that_the_caller_normalized_is_taken_if_its_ref_fits(api):
    result = {"project_id": "shop", "kind": "objective_text", "input_ref": "objective:0123456789ab"}
    assert api.post("intakes/", result, role="reporter").status_code == 201
    assert api.post("intakes/", result | {"input_ref": "objective:the-text-itself"}).status_code == 400
    assert api.post("intakes/", result | {"objective_text": "beside it"}).status_code == 400


def test_only_the_form_upper_cases_a_key(api, signed_in):
    assert api.post("intakes/", TICKET | {"ticket_key": "ops-7"}).status_code == 400
    signed_in("operator").post("/intakes/", TICKET | {"ticket_key": " jira:ops-7 "})
    assert Intake.objects.get().input_ref == "jira:OPS-7"


def test_another_projects_intake_is_refused(api):
    assert api.post("intakes/", TICKET, token=api.token("operator", "bank")).status_code == 403
    assert api.rows("projects/") == []


def test_an_intake_and_its_runs_link_to_each_other(api, signed_in):
    intake = f"/intakes/{api.ok('POST', 'intakes/', TICKET)['id']}/"
    api.send(both("caused", input_ref="jira:OPS-7") + both("elsewhere", project="bank", input_ref="jira:OPS-7"))
    page = signed_in("viewer").get(intake).text
    assert ("caused" in page, "elsewhere" in page) == (True, False)
    assert intake in signed_in("viewer").get(f"/runs/{api.run('caused')['id']}/").text


def test_a_refused_objective_stays_in_the_browser_and_never_comes_back(server, visitor):
    objective = "Rotate the quokka keys, listed at https://example.test/keys"
    page = visitor.sign_in(server, "operator")
    page.goto("/intakes/")
    form = page.locator("#from-objective")
    form.get_by_label("Project").fill(unique())
    form.get_by_label("Objective Only").fill(objective)
    form.get_by_label("Title hint").fill("the quokka keys")
    with page.expect_response("**/intakes/") as refusal:
        form.get_by_role("button").click()
    assert "quokka" not in refusal.value.text()
    expect(form.get_by_role("alert")).to_contain_text("must not repeat the objective")
    expect(form.get_by_label("Title hint")).to_have_attribute("aria-invalid", "true")
    expect(form.get_by_label("Objective Only")).to_have_value(objective)

    form.get_by_label("Title hint").fill("Housekeeping")
    form.get_by_role("button").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("objective:")
    assert server.places_holding("quokka") == []


def test_without_javascript_the_back_button_brings_back_what_was_typed(server, visitor):
    page = visitor.sign_in(server, "operator", java_script_enabled=False)
    page.goto("/intakes/")
    form = page.locator("#from-ticket")
    form.get_by_label("Project").fill(unique())
    form.get_by_label("Ticket key").fill("wombat")
    form.get_by_role("button").click()
    expect(page.get_by_role("alert")).to_contain_text("must be a Jira key")
    assert "wombat" not in page.content().lower()
    page.go_back()
    expect(form.get_by_label("Ticket key")).to_have_value("wombat")
    visitor.complaints.clear()  # the browser notes the refusal's status
