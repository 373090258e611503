"""Ready-made filters, and links to Jira."""

import re
from html import unescape

import pytest

from pilot.config.options import Options, read_options
from pilot.core.errors import RefusedError
from tests.support.reports import both, observed

LINK = "https://jira.example.com/browse/{key}?from=a&b"


def test_a_ready_made_filter_lists_its_runs_within_the_automation(api, signed_in):
    wrong = {"status": "failed"}
    api.send([*both("same"), *both("wrong", wrong), observed("current", "alone"), *both("x", wrong, automation="a")])
    client = signed_in("viewer")
    pills = re.search(r"Ready-made filters.*?</nav>", client.get("/runs/?automation_id=billing").text, re.DOTALL)[0]
    listed = {}
    for address, label in re.findall(r'<a href="([^"]*)"[^>]*>([^<]*)', pills):
        page = client.get(unescape(address))
        assert f'aria-current="true">{label}<' in page.text
        listed[label] = {run.ref for run in page.context["runs"]}
    assert {label: refs for label, refs in listed.items() if refs} == {
        "All": {"same", "wrong", "alone"},
        "Mismatches": {"wrong"},
        "Missing a side": {"alone"},
    }


def test_a_jira_key_links_to_its_issue_once_there_is_a_template(api, signed_in, settings):
    api.send(both("OPS-12") + both("OPS-12/../x"))
    intake = api.ok("POST", "intakes/", {"project_id": "shop", "kind": "jira_issue_key", "ticket_key": "OPS-12"})
    pages = ["/runs/", f"/runs/{api.run('OPS-12')['id']}/", "/intakes/", f"/intakes/{intake['id']}/"]
    client = signed_in("viewer")
    assert not any("in Jira" in client.get(page).text for page in pages)
    settings.PILOT = settings.PILOT.model_copy(update={"jira_link": LINK})
    for page in pages:
        links = re.findall(r'href="(https://jira[^"]*)"', client.get(page).text)
        assert links == ["https://jira.example.com/browse/OPS-12?from=a&amp;b"], page


@pytest.mark.parametrize(
    "template",
    ["javascript:alert('{key}')", "https://jira.example.com/", "https://{key}.example.com/", "https://a:b@c.d/{key}"],
)
def test_a_link_template_is_a_web_address_with_a_place_for_the_key(monkeypatch, template):
    monkeypatch.setenv("PILOT_JIRA_LINK", template)
    with pytest.raises(RefusedError) as refusal:
        read_options(Options)
    assert refusal.value.field == "PILOT_JIRA_LINK"


def test_clearing_filters_stays_on_the_automations_tab_which_another_link_leaves(api, signed_in):
    api.send(both("same"))
    client, address = signed_in("viewer"), "/runs/?project_id=shop&automation_id=billing&verdict=mismatch"
    for link, expected in (("Clear", "/runs/?project_id=shop&automation_id=billing"), ("All automations", "/runs/")):
        address = unescape(re.search(rf'href="([^"]*)">{link}<', client.get(address).text)[1])
        assert address == expected
