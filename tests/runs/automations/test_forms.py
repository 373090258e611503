"""The settings form starts from the values in force."""

import pytest
from playwright.sync_api import expect

from pilot.runs.models import Automation
from tests.support.reports import both, unique


@pytest.fixture
def save(api, signed_in):
    """Sends the form as it is shown, but for what is typed."""
    api.send(both(status="running") + both("run-2", {"status": "FINISHED"}))
    automation = Automation.objects.get()
    api.ok("PATCH", f"projects/{automation.project_id}/", {"defaults": {"status_map": {"BROKEN": "failed"}}})
    client, address = signed_in(), f"/automations/{automation.pk}/settings/"

    def send(**typed):
        shown = {name: found["value"] for name, found in client.get(address).context["inputs"].items()}
        return client.post(address, shown | {name: change(shown.get(name)) for name, change in typed.items()})

    return send


def test_what_is_added_keeps_what_was_inherited_and_the_rest_stays_inherited(api, save):
    save(status_map=lambda text: f"{text}\nFINISHED = completed", in_flight_statuses=lambda text: f"{text} held")
    overrides = Automation.objects.get().overrides
    assert overrides.keys() == {"status_map", "in_flight_statuses"}
    assert overrides["status_map"] == {"BROKEN": "failed", "FINISHED": "completed"}
    assert [api.run(run)["verdict"] for run in ("run-1", "run-2")] == ["pending", "match"]
    save(inherit=lambda _: "in_flight_statuses", status_map=lambda _: "")
    assert Automation.objects.get().overrides == {"status_map": {}}


def test_the_preview_counts_the_verdicts_that_would_change_and_saves_nothing(save):
    answer = save(in_flight_statuses=lambda _: "held", preview=lambda _: "1")
    assert answer.context["preview"].changes == [("pending", "match", 1)]
    assert Automation.objects.get().overrides == {}


@pytest.mark.parametrize("line", ["A=completed,B=failed", "A -> completed; B -> failed", "A: completed, B: failed,"])
def test_several_translations_on_one_line_are_several(save, line):
    save(status_map=lambda _: line)
    assert Automation.objects.get().overrides == {"status_map": {"A": "completed", "B": "failed"}}


@pytest.mark.parametrize("line", ["A=completed B=failed", "A->completed B->failed", "password=x", "api_key: abc123"])
def test_an_unclear_line_or_a_secret_is_refused(save, line):
    assert save(status_map=lambda _: line).status_code == 400
    assert Automation.objects.get().overrides == {}


def test_typing_shows_the_effect_in_a_browser(server, visitor):
    project = unique()
    server.send(both(shadow={"status": "FINISHED"}, project=project))
    page = visitor.sign_in(server)
    page.goto(f"/automations/{server.one('automations/', project_id=project)['id']}/settings/")
    page.get_by_label("Status map").fill("FINISHED = completed")
    expect(page.locator("#preview")).to_contain_text("would change 1 verdict among the newest 1 run")
    page.get_by_role("button", name="Save and judge again").click()
    expect(page.get_by_text("The settings are saved.")).to_be_visible()
    assert server.run(project_id=project)["verdict"] == "match"
