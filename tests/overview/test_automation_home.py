import html
import re

import pytest
from playwright.sync_api import expect

from pilot.cutover.readiness.services import refresh_all
from pilot.runs.models import Automation
from tests.cutover.history import WHY, cut_over, diverge, make_ready, push, readiness
from tests.support.reports import ago, both, observed, step


def links(page, label):
    found = re.search(rf'<nav[^>]* aria-label="{label}">(.*?)</nav>', page.text, re.DOTALL)
    return {
        name: html.unescape(to) for to, name in re.findall(r'href="([^"]+)"[^>]*>([^<]+)', found[1] if found else "")
    }


def test_every_tab_has_the_one_header_and_none_keeps_a_stale_green(api, signed_in):
    pk, viewer = make_ready(api), signed_in("viewer")
    refresh_all()
    first = viewer.get(f"/automations/{pk}/")
    assert "Ready to cut over." in first.text
    diverge(api)
    tabs = links(first, "This automation")
    within = [to for tab in tabs.values() for to in links(viewer.get(tab), "Pages of this tab").values()]
    addresses = {*tabs.values(), *within}
    assert len(addresses) == 15
    for address in addresses:
        page = viewer.get(address)
        assert (links(page, "This automation"), page.text.count("<h1")) == (tabs, 1), address
        assert "Not ready." in page.text, address


def test_a_list_is_no_tab_of_an_automation_that_is_outside_ones_projects(api, signed_in):
    api.send(both())
    assert (
        links(signed_in("viewer", "bank").get("/runs/?project_id=shop&automation_id=billing"), "This automation") == {}
    )


def test_the_navigation_has_six_places_and_a_reporter_only_the_import(signed_in):
    assert len(links(signed_in("admin").get("/"), "Main")) == 6
    assert links(signed_in("reporter").get("/account/"), "Main") == {"Import": "/import/"}


def test_each_count_links_to_as_many_runs(api, signed_in):
    api.send([*both("1"), *both("2"), *both("3", {"status": "failed"}), observed("current", "4")])
    api.send([observed("shadow", "5"), *both("old", observed_at=ago(days=30))])
    browser = signed_in("viewer")
    page = browser.get(f"/automations/{Automation.objects.get().pk}/")
    tiles = re.findall(r'class="stat[^"]*" href="([^"]+)"><strong>(\d+)', page.text)
    assert [int(count) for _, count in tiles] == [2, 0, 1, 2, 0]
    for address, count in tiles:
        assert len(browser.get(html.unescape(address)).context["runs"]) == int(count)


def test_the_bound_ends_on_that_of_readiness_and_the_charts_mark_what_happened(api, signed_in):
    push(api, "7", "pay")
    pk = make_ready(api, workflow_version="7", steps=[step("pay")])
    api.ok("POST", "rules/", {"project_id": "shop", "kind": "ignore", "field": "fields", "key": "host", **WHY})
    charts = signed_in().get(f"/automations/{pk}/").context["charts"]
    assert (charts["bound"][-1][1], charts["limit"]) == (
        {"upper_bound": pytest.approx(readiness(api)["upper_bound"])},
        0.25,
    )
    assert "pay" in signed_in().get(f"/automations/{pk}/steps/").text
    record = signed_in().get(f"/decisions/{cut_over(api)['id']}/evidence.html").text
    assert "the policy's 25%" in record
    for page in (record, signed_in().get(f"/automations/{pk}/").text):
        assert all(mark in page for mark in ("◆ version", "▲ rule", "● decision"))


def test_an_approver_changes_the_owner_archives_and_is_stopped_in_an_older_tab(server, visitor):
    server.send(both(project="owned"))
    page = visitor.sign_in(server)
    page.goto(f"/automations/{server.one('automations/', project_id='owned')['id']}/")
    page.get_by_role("link", name="Edit").click()
    page.locator("[name=owner]").fill("team-a")
    server.configure({"due": "2031-05-01"}, project_id="owned")
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".problems")).to_contain_text("It is due on 2031-05-01")
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".plan")).to_contain_text(re.compile("team-a.*no date", re.DOTALL))
    for button, is_archived in (("Archive it", True), ("Bring it back", False)):
        page.get_by_role("link", name="Edit").click()
        page.get_by_role("button", name=button).click()
        expect(page.get_by_role("status")).to_be_visible()
        found = server.one("automations/", project_id="owned")
        assert (found["archived"], found["owner"]) == (is_archived, "team-a")


def test_a_chart_gives_its_values_to_the_keyboard_and_the_pointer(server, visitor):
    server.send(both("new", project="charted", observed_at=ago(seconds=0)))
    server.send(both("older", {"status": "failed"}, project="charted", observed_at=ago(days=1)))
    page = visitor.sign_in(server, "viewer")
    page.goto(f"/automations/{server.one('automations/', project_id='charted')['id']}/")
    readings = page.get_by_role("figure", name="Runs a day").locator("li")

    def shown():
        return [one.inner_text() for one in readings.locator("div").all() if one.bounding_box()["width"] > 10]

    assert shown() == []
    readings.last.focus()
    page.keyboard.press("ArrowLeft")
    assert [text.split() for text in shown()] == [[ago(days=1)[:10], "1", "mismatch"]]
    readings.last.hover()
    assert [text.split() for text in shown()] == [[ago(days=0)[:10], "1", "match"]]
