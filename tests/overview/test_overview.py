import html
import re
import subprocess
import time
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from pilot.core.times import HOUR
from pilot.cutover.models import LastReadiness
from pilot.cutover.readiness.services import refresh_all
from pilot.runs.models import Automation
from tests.cutover.history import cut_over, decision, diverge, make_ready
from tests.support.reports import both, observed, passed


def add(api, name, project="shop", **tracking):
    return api.ok("POST", "automations/", {"project_id": project, "automation_id": name, **tracking})["id"]


def listed(browser, query=""):
    return [row.automation_id for row, _ in browser.get(f"/?{query}").context["rows"]]


def in_days(days):
    return (datetime.now(UTC) + timedelta(days)).date().isoformat()


@pytest.fixture
def programme(api):
    make_ready(api)
    api.send(both(automation="running") + both(automation="tried"))
    Automation.objects.filter(ref="tried").update(is_sandbox=True)
    add(api, "overdue", owner="team-b", due=in_days(-3))
    add(api, "later", "bank", owner="team-a", due=in_days(30))
    add(api, "dropped", archived=True)


def test_each_count_leads_to_as_many_automations(programme, signed_in):
    browser = signed_in("viewer")
    tiles = re.findall(r'class="stat[^"]*" href="\?([^"]+)"><strong>(\d+)', browser.get("/").text)
    assert [int(count) for _, count in tiles] == [2, 1, 1, 0, 0, 0, 1]
    assert [len(listed(browser, html.unescape(query))) for query, _ in tiles] == [2, 1, 1, 0, 0, 0, 1]


def test_the_table_filters_and_sorts_with_blanks_last(programme, signed_in):
    expected = {
        "": "billing running overdue later",
        "sort=name": "later billing overdue running",
        "sort=owner": "later overdue billing running",
        "sort=owner&reverse=true": "overdue later billing running",
        "sort=due": "overdue later billing running",
        "sort=late": "overdue later billing running",
        "sort=ready_on": "billing later overdue running",
        "owner=team-a": "later",
        "project_id=shop&phase=not_started": "overdue",
        "q=RUN": "running",
        "show=archived": "dropped",
        "show=sandboxes": "tried",
    }
    browser = signed_in("viewer")
    assert {query: " ".join(listed(browser, query)) for query in expected} == expected


def test_pages_hold_each_automation_once(api, signed_in):
    names = [f"job-{number:03}" for number in range(60)]
    api.ok("POST", "config/", {"source": "".join(f"[projects.shop.automations.{name}]\n" for name in names)})
    assert [listed(signed_in(), f"page={page}") for page in (1, 2)] == [names[:50], names[50:]]


def test_progress_counts_starts_cutovers_and_due_dates(programme, api, signed_in):
    def progress():
        return dict(signed_in().get("/").context["progress"])

    cut_over(api)
    assert [progress()[in_days(days)] for days in (-4, 0, 30)] == [
        {"started": 0, "cut_over": 0, "due": 0},
        {"started": 2, "cut_over": 1, "due": 1},
        {"due": 2},
    ]
    api.ok("POST", "decisions/", decision("roll_back"))
    assert progress()[in_days(0)]["cut_over"] == 0


def test_a_cutover_in_trouble_comes_first_and_is_not_green(programme, api, signed_in):
    cut_over(api)
    assert listed(signed_in())[-1] == "billing"
    diverge(api)
    assert listed(signed_in())[0] == "billing"
    assert "needs attention" in signed_in().get("/").text


def test_a_limited_user_sees_nothing_of_other_projects(api, signed_in):
    api.send(both() + both(project="bank", shadow={"status": "failed"}))
    api.send(passed("reported", project="bank"), "events/")
    api.post("observations/", [observed("current", project=name, status="a b") for name in ("bank", "shop")])
    page = signed_in("viewer", "shop").get("/")
    assert "bank" not in page.text
    assert [(row["project_ref"], row["outcome"]) for row in page.context["refusals"]] == [("shop", "whitespace")]


def test_a_readiness_that_has_gone_stale_is_not_shown_as_ready(api, signed_in):
    api.send(both())
    refresh_all()
    LastReadiness.objects.update(verdict="ready")
    assert "</span> ready<" in signed_in().get("/").text
    LastReadiness.objects.update(as_of_ns=time.time_ns() - HOUR)
    assert "</span> ready<" not in signed_in().get("/").text


def test_a_manager_adds_an_automation_and_copies_the_report(server, visitor):
    page = visitor.sign_in(server, "operator", permissions=["clipboard-read", "clipboard-write"])
    page.get_by_role("link", name="Add an automation").click()
    page.get_by_label("Project").fill("planning")
    page.locator("[name=automation_id]").fill("month end")
    page.get_by_label("Due").fill("2020-01-31")
    page.get_by_role("button", name="Add the automation").click()
    expect(page.locator(".problems")).to_contain_text("Name")
    page.locator("[name=automation_id]").fill("month-end")
    page.get_by_role("button", name="Add the automation").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text(re.compile("month-end.*not started", re.DOTALL))
    page.get_by_role("link", name="Overview").click()
    page.get_by_role("link", name="Status report").click()
    page.get_by_label("Project").select_option("planning")
    page.get_by_role("button", name="Filter").click()
    expect(page.locator(".lead")).to_have_text("Project planning. 0 of 1 cut over, 1 not started; 1 late.")
    page.get_by_role("button", name="Copy as Markdown").click()
    copied = page.evaluate("navigator.clipboard.readText()")
    assert "| planning / month-end | not started | - | 2020-01-31 (late) |" in copied


def test_a_newcomer_gets_from_the_setup_link_to_a_mismatch(blank_site, visitor):
    site = blank_site.start()
    page = visitor.open(site)
    page.goto(re.search(r"http://\S+/setup/\S+", site.log.read_text())[0])
    page.get_by_label("Name").fill("first")
    page.get_by_label("Password").fill("a long pass phrase")
    page.get_by_role("button").click()
    curl = page.locator("#first-report").inner_text()
    environment = site.env | {"PILOT_TOKEN": site.token("reporter"), "no_proxy": "127.0.0.1"}
    subprocess.run(["bash", "-c", curl], env=environment, check=True, capture_output=True)
    page.get_by_role("link", name="Reload this page").click()
    page.get_by_role("link", name="1 mismatch").click()
    page.get_by_role("link", name="INV-1").click()
    assert "mismatch" in page.get_by_role("heading", name="INV-1").inner_text()
