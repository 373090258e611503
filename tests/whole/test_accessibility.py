"""Every page in Chromium: axe in light and dark, a clean console, and no sideways scroll on a phone."""

import re
from pathlib import Path

import pytest

from tests.support.site import POSTGRES_URL, Site, wait_for
from tests.whole.routes import readable, routes
from tests.whole.world import World

pytestmark = pytest.mark.skipif(bool(POSTGRES_URL), reason="pages look the same on either database")

AXE = (Path(__file__).parent / "vendor" / "axe-core" / "axe.min.js").read_text()
DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 360, "height": 740}
DOWNLOADS = {"runs/export/", "decisions/<int:pk>/evidence.json", "decisions/<int:pk>/evidence.html"}
FIND_VIOLATIONS = """async options => {
    await new Promise(drawn => requestAnimationFrame(() => requestAnimationFrame(drawn)));
    const {violations} = await axe.run({resultTypes: ["violations"], preload: false, ...options});
    return violations
        .filter(found => ["serious", "critical"].includes(found.impact))
        .map(found => `${found.id}: ${found.nodes.slice(0, 3).map(node => node.html.slice(0, 120))}`);
}"""
OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("demo"))
    site.env["TMPDIR"] = str(site.folder)  # where the demo makes its home
    try:
        printed = site.start("demo").log.read_text()
        site.password = re.search(r"Password +(\S+)", printed)[1]
        site.tokens = dict.fromkeys(("operator", "approver"), re.search(r"PILOT_TOKEN=(\S+)", printed)[1])
        wait_for(lambda: site.rows("executions/", state="completed", kind="chain_shadow"), seconds=90)
        yield site
    finally:
        site.remove()


def examples(demo):
    """Of each kind of object, one in each state that the demo has; and the automations by name."""
    ids = {"users": [1]}
    for noun in {route.noun for route in routes() if route.noun} - {"users", "tokens", "automations"}:
        if noun == "runs":
            rows = [
                row for verdict in ("mismatch", "excused") for row in demo.get(f"runs/?verdict={verdict}")["results"]
            ]
        else:
            rows = demo.get(f"{noun}/")["results"]
        ids[noun] = list({row.get("state") or row.get("verdict"): row["id"] for row in rows}.values())
    # The first has the most on its tabs. The others are in each phase, or are compared by rates.
    named = {row["automation_id"]: row["id"] for row in demo.get("status/")["results"]}
    shown = ("tax-invoices", "seller-payouts", "ad-spend", "stock-snapshot", "chargebacks", "fix-bugs")
    return ids | {"automations": [named[name] for name in shown]}, named


def faults_of(page, address):
    page.set_viewport_size(DESKTOP)
    page.emulate_media(color_scheme="light")
    page.goto(address)
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    page.evaluate(AXE)
    found = page.evaluate(FIND_VIOLATIONS, {})
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size(PHONE)
    # Only these rules depend on the colours or on the width.
    found += page.evaluate(FIND_VIOLATIONS, {"runOnly": ["color-contrast", "scrollable-region-focusable"]})
    if overflow := page.evaluate(OVERFLOW):
        found.append(f"{overflow} px wider than a phone")
    return found


def test_every_page_of_the_demo_is_accessible_quiet_and_fits_a_phone(demo, visitor):
    ids, named = examples(demo)
    addresses = ["/account/", "/login/", "/runs/?project_id=payments&automation_id=tax-invoices"]
    addresses += [f"/automations/{named['fulfilment']}/steps/", f"/automations/{named['search-index']}/coverage/"]
    for route in routes():
        if "GET" in route.needs and not route.is_api and route.pattern not in {*DOWNLOADS, "workflows/compare/"}:
            is_main_view = route.pattern.endswith(("<int:pk>/", "readiness/"))
            addresses += route.addresses(ids)[: None if is_main_view else 1]
    page = visitor.sign_in(demo, "demo", demo.password)

    faults = {address: found for address in addresses if (found := faults_of(page, address))}
    assert visitor.complaints == []
    faults |= {"an error page": found} if (found := faults_of(page, "/no-such-page/")) else {}
    visitor.complaints.clear()  # of that 404

    assert faults == {}


def test_refs_of_200_characters_fit_a_phone_and_markup_in_them_stays_text(server, visitor):
    world = World(server, "<x-mark>", length=200)
    page = visitor.sign_in(server, "admin", viewport=PHONE)
    faults = {}
    for route, addresses in readable(world):
        for address in addresses if not route.is_api and route.pattern not in DOWNLOADS else ():
            page.goto(address)
            page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
            if found := page.evaluate(OVERFLOW) or page.locator("x-mark").count():
                faults[address] = found
    assert faults == {}
