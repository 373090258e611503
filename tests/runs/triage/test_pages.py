from html.parser import HTMLParser

import pytest

from pilot.runs.models import Rule
from tests.support.reports import ago, both, step, unique


class RuleForm(HTMLParser):
    """What a browser would send for the form as it was filled in."""

    def __init__(self, html):
        super().__init__()
        self.values, self._select = {}, None
        self.feed(html[html.index('id="definition"') : html.index('id="preview"')])

    def handle_starttag(self, tag, attrs):
        given = dict(attrs)
        if tag == "select":
            self._select = given["name"]
        elif tag == "option" and "selected" in given:
            self.values[self._select] = [given["value"]]
        elif tag == "input" and (given.get("type") != "radio" or "checked" in given):
            self.values.setdefault(given["name"], []).append(given.get("value", ""))


@pytest.mark.parametrize(
    ("current", "shadow", "kind"),
    [
        ({}, {"status": "Done"}, "equivalent"),
        ({"status": "failed"}, {"failure_category": "timeout"}, "equivalent"),
        ({}, {"attempt_count": 2}, "tolerance"),
        ({"fields": {"total": 0.1}}, {"fields": {"total": 0.30000000000000004}}, "tolerance"),
        ({"fields": {"total": 0}}, {"fields": {"total": 2**70 + 1}}, "tolerance"),
        ({"fields": {"note": '<b> "x", y '}}, {"fields": {"note": True}}, "equivalent"),
        ({"fields": {"note": "x"}}, {"fields": {}}, "equivalent"),
        ({"evidence_refs": ["a", "b", "b", "c"]}, {"evidence_refs": ["c", "d"]}, "equivalent"),
        ({"claim_refs": [f"r{n}" for n in range(101)]}, {"claim_refs": []}, "ignore"),
        ({"steps": [step(" pay now ")]}, {"steps": [step(" pay now "), step(" pay now ")]}, "equivalent"),
        ({"steps": [step("a"), step("b")]}, {"steps": [step("a")]}, "equivalent"),
    ],
)
def test_the_filled_in_form_excuses_the_difference_that_it_came_from(api, signed_in, current, shadow, kind):
    api.send(both(shadow=shadow, **current))
    client = signed_in()
    form = RuleForm(client.get("/rules/new/", {"run": api.run()["id"], "difference": 0}).text).values
    assert "would excuse 1 of the newest 1 run." in client.post("/rules/preview/", form).text
    assert client.post("/rules/new/", form | {"reason": "Noise"}).status_code == 303
    assert (api.run()["verdict"], Rule.objects.get().rule.kind) == ("excused", kind)


def test_inputs_of_another_kind_are_left_out_and_a_rule_is_deleted_from_its_page(api, signed_in):
    api.send(both(shadow={"attempt_count": 2}))
    client = signed_in()
    leftovers = {"key": "total", "current": "0", "shadow": "2", "absolute": "2"}
    client.post("/rules/new/", {"scope": "shop", "kind": "ignore", "field": "attempt_count", "reason": "R"} | leftovers)
    rule = Rule.objects.get()
    assert (rule.definition, rule.automation) == ({"kind": "ignore", "field": "attempt_count"}, None)
    assert "1 run</a>" in client.get("/rules/").text
    assert signed_in("operator").post(f"/rules/{rule.pk}/delete/").status_code == 403
    assert client.post(f"/rules/{rule.pk}/delete/").status_code == 303
    assert api.run()["verdict"] == "mismatch"


def test_a_recurrence_stands_out_and_the_history_keeps_each_reason(api, signed_in):
    api.send(both(shadow={"status": "failed"}))
    client, address = signed_in("operator"), f"/divergences/{api.one('divergences/')['id']}/"
    assert "Accept 1 run" not in client.get(address).text
    client.post(address + "fix/", {"reason": "Raised the <timeout>"})
    assert "recurred" not in client.get("/divergences/").text
    api.send(both("again", {"status": "failed"}, observed_at=ago(seconds=0)))
    assert "recurred" in client.get("/divergences/").text
    detail = client.get(address).text
    assert "It came back" in detail
    assert "Raised the &lt;timeout&gt;" in detail


def test_another_projects_pages_show_nothing_of_this_one(api, signed_in):
    api.send(both(shadow={"status": "failed"}))
    api.ok("POST", "rules/", {"project_id": "shop", "kind": "ignore", "field": "steps", "reason": "Noise"})
    outsider = signed_in("approver", "elsewhere")
    for address in ("/divergences/", "/rules/", "/rules/new/", "/audit/"):
        assert "shop" not in outsider.get(address).text
    assert outsider.get(f"/divergences/{api.one('divergences/')['id']}/").status_code == 404
    assert outsider.get("/rules/new/", {"run": api.run()["id"]}).status_code == 404
    assert signed_in().get("/rules/new/", {"run": api.run()["id"], "difference": 1}).status_code == 404


def test_the_preview_follows_the_form_as_it_is_typed(server, visitor):
    from playwright.sync_api import expect

    project = unique()
    for total in (101, 105, 150):
        server.send(both(f"run-{total}", {"fields": {"total": total}}, project=project, fields={"total": 100}))
    page = visitor.sign_in(server)
    page.goto(f"/rules/new/?run={server.run('run-101', project_id=project)['id']}&difference=0")
    expect(page.locator("#preview")).to_contain_text("would excuse 1 of the newest 3 runs")
    page.get_by_label("Relative").fill("0.05")
    expect(page.locator("#preview")).to_contain_text("would excuse 2 of")
    page.get_by_label("Reason").fill("Rounding")
    page.get_by_role("button", name="Add the rule").click()
    expect(page.get_by_role("row", name="Rounding")).to_contain_text("2 runs")
