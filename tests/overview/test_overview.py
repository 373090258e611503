import html
import re
import subprocess
import time

from pilot.core.times import HOUR
from pilot.cutover.models import LastReadiness
from pilot.runs.models import Automation
from tests.support.reports import ago, both, observed, passed


def needs(browser):
    return [(need.kind, need.subject) for need in browser.get("/").context["needs"]]


def test_each_count_links_to_as_many_runs(api, signed_in):
    api.send(
        [*both("1"), *both("2"), *both("3", {"status": "failed"}), observed("current", "4"), observed("shadow", "5")]
    )
    api.send(both("old", observed_at=ago(days=30)) + both("tried", automation="sandbox:billing"))
    Automation.objects.filter(ref="sandbox:billing").update(is_sandbox=True)
    browser = signed_in("viewer")
    tiles = re.findall(r'class="stat[^"]*" href="([^"]+)"><strong>(\d+)', browser.get("/").text)
    assert [int(count) for _, count in tiles] == [2, 0, 1, 2, 0]
    for address, count in tiles:
        assert len(browser.get(html.unescape(address)).context["runs"]) == int(count)


def test_sides_whose_run_ids_never_pair_get_a_hint_at_once(api, signed_in):
    api.send(observed("current", "cron-1", observed_at=None))
    assert needs(signed_in()) == []
    api.send(observed("shadow", "execution-1", observed_at=None))
    assert needs(signed_in()) == [("no pairs", "shop / billing")]
    api.send(both("shared"))
    assert needs(signed_in()) == []


def test_a_shadow_that_has_gone_silent_is_flagged_until_it_is_back(api, signed_in):
    api.send([*both("paired", observed_at=ago(days=3)), observed("current", "alone", observed_at=ago(days=1))])
    assert needs(signed_in()) == [("silent shadow", "shop / billing")]
    api.send(both("back"))
    assert needs(signed_in()) == []


def test_a_mismatch_after_a_cutover_is_flagged_and_a_silent_old_side_is_not(api, signed_in):
    api.send(both("before", {"status": "failed"}, observed_at=ago(hours=9)))
    Automation.objects.update(stage="cut_over", cutover_periods=[[time.time_ns() - 5 * HOUR, None]])
    api.send(observed("shadow", "alone"))
    assert [kind for kind, _ in needs(signed_in())] == ["divergence"]
    api.send(both("after", {"status": "failed"}))
    assert [kind for kind, _ in needs(signed_in())] == ["mismatch after cutover", "divergence"]


def test_a_limited_user_sees_nothing_of_other_projects(api, signed_in):
    api.send(both() + both(project="bank", shadow={"status": "failed"}))
    api.send(passed("reported", project="bank"), "events/")
    api.post("observations/", [observed("current", project=name, status="a b") for name in ("bank", "shop")])
    page = signed_in("viewer", "shop").get("/")
    assert "bank" not in page.text
    assert [(row["project_ref"], row["outcome"]) for row in page.context["refusals"]] == [("shop", "whitespace")]


def test_a_readiness_that_has_gone_stale_is_not_shown_as_ready(api, signed_in):
    api.send(both())
    known = {"verdict": "ready", "unmet": [], "summary": "", "fingerprint": 0, "as_of_ns": time.time_ns()}
    LastReadiness.objects.create(automation=Automation.objects.get(), **known)
    assert "</span> ready<" in signed_in().get("/").text
    LastReadiness.objects.update(as_of_ns=time.time_ns() - HOUR)
    assert "</span> ready<" not in signed_in().get("/").text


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
