"""A reader keeps their rows, their filters and their place."""

import pytest
from playwright.sync_api import expect

from tests.support.reports import ago, both, observed, passed, step, unique


def ids(api, **filters):
    return sorted(row["run_id"] for row in api.rows("runs/", **filters))


def test_a_watched_row_changes_in_place_and_keys_walk_the_filtered_list(server, visitor):
    project = unique()
    server.send([observed("current", f"r{n}", project, observed_at=ago(seconds=9 - n)) for n in range(3)])
    server.send(both("other", project=project, observed_at=ago(seconds=7.5)))
    page = visitor.sign_in(server)
    page.clock.install()
    page.goto(f"/runs/?project_id={project}&verdict=pending")
    server.send(observed("shadow", "r0", project, observed_at=ago(seconds=0)))
    page.clock.run_for(5000)
    expect(page.locator("tbody tr").last).to_contain_text("match")
    expect(page.locator("a.row")).to_have_text(["r2", "r1", "r0"])
    expect(page.locator(".newer a")).to_have_count(0)

    page.get_by_role("link", name="r2").click()
    expect(page.locator("#place")).to_have_text("1 of 2")
    page.wait_for_load_state()
    page.keyboard.press("n")
    expect(page.locator("#place")).to_have_text("2 of 2")
    expect(page.locator("h1")).to_contain_text("r1")
    page.get_by_role("link", name="Filtered runs").click()
    expect(page.locator("a.row")).to_have_text(["r2", "r1"])


@pytest.mark.parametrize(
    ("address", "typed", "status"),
    [
        ("/runs/", {"q": "R 364"}, 200),
        ("/runs/", {"since": "yesterday"}, 400),
        ("/audit/", {"until": "31.02."}, 400),
        ("/intakes/", {"input_ref": "OPS 12"}, 400),
        ("/decisions/", {"automation_id": "a b"}, 400),
    ],
)
def test_a_mistyped_filter_costs_no_other(api, signed_in, address, typed, status):
    api.send(both())
    answer = signed_in().get(address, {"project_id": "shop", **typed})
    assert (answer.status_code, answer.context["query"].project_id) == (status, "shop")


def test_from_one_day_and_before_the_same_is_that_day(api):
    for day in (9, 10, 11):
        api.send(both(f"d{day}", observed_at=f"2026-06-{day:02}T00:00:00Z"))
    assert (
        ids(api, since="2026-06-10", until="2026-06-10") == ids(api, since="2026-06-10", until="2026-06-11") == ["d10"]
    )


def test_the_step_filter_finds_steps_only(api):
    fields = {"rows": 1, "step_id": "load"}
    api.send(both("step", steps=[step("load")]) + both("both", steps=[step("load")], fields=fields))
    api.send(both("field", steps=[step("x")], fields=fields) + both("neither", steps=[step("x")]))
    assert ids(api, step="load") == ["both", "step"]


def test_a_run_stays_under_each_intake_that_it_named(api):
    api.send([observed("current", status="running", input_ref="jira:OPS-12", observed_at=ago(hours=2)), *both()])
    api.send(both("two", {"input_ref": "jira:OPS-12"}, input_ref="jira:OPS-1"))
    for wanted in ({"input_ref": "jira:OPS-12"}, {"input_ref": "ops-12"}, {"q": "OPS-12"}):
        assert ids(api, **wanted) == ["run-1", "two"]
    assert ids(api, input_ref="jira:OPS-1") == ["two"]


def test_a_double_claim_is_marked_on_the_timeline(api, signed_in):
    api.send([passed("claimed", claim_id="", runner_id=name) for name in "ab"], "events/")
    page = signed_in().get(f"/runs/{api.run()['id']}/").text
    assert "more than one runner claimed it" in page and page.count("</span> double claim") == 2
