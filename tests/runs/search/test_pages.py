import re

from playwright.sync_api import expect

from tests.support.queries import statements
from tests.support.reports import ago, both, observed, passed, step, unique


def run_page(api, signed_in, run="run-1"):
    return signed_in().get(f"/runs/{api.run(run)['id']}/")


def test_ref_lists_show_as_missing_and_extra(api, signed_in):
    api.send(both(evidence_refs=["kept", "lost", "lost"], shadow={"evidence_refs": ["new", "lost", "kept"]}))
    [row] = run_page(api, signed_in).context["view"].differences
    assert (row.current, row.shadow, row.shared_refs) == (["lost"], ["new"], 2)


def test_values_that_differ_never_look_the_same(api, signed_in):
    had = {"fields": {"a": "7", "b": "x", "c": "\xe9", "d": "x y"}, "steps": [step("load")]}
    got = {"fields": {"a": "7 ", "b": "x\u200b", "c": "e\u0301", "d": "x  y"}, "steps": [step("load ")]}
    api.send(both(**had, shadow=got))
    page = run_page(api, signed_in)
    rows = page.context["view"].differences[:4]
    assert [row.current + row.shadow for row in rows] == [
        ["7", "7␣"],
        ["x", "x\\u200b"],
        ["é", "e\\u0301"],
        ["x y", "x␣␣y"],
    ]
    assert page.text.count("<code>load␣</code>") == 2


def test_nothing_is_called_equal_that_was_not_compared(api, signed_in):
    alike = {"fields": {"rows": 1}, "steps": [step("a")]}
    api.send(both("hung", {"status": "running"}, **alike) + both("busy", status="running", **alike))
    for run in ("hung", "busy"):
        page = run_page(api, signed_in, run)
        assert "Equal on both sides" not in page.text
        assert [row.state for row in page.context["view"].steps] == [""]


def test_steps_align_by_id_in_the_order_that_the_current_side_ran_them(api, signed_in):
    api.send(both(steps=[step("z"), step("a")], shadow={"steps": [step("extra"), step("a", "failed"), step("z")]}))
    rows = run_page(api, signed_in).context["view"].steps
    assert [(row.step_id, row.state) for row in rows] == [("z", "same"), ("a", "differs"), ("extra", "differs")]


def test_the_timeline_shows_durations_anomalies_and_earlier_observations(api, signed_in):
    times = {"claimed": "08:00:00", "execute_started": "08:00:02", "reported": "08:05:02"}
    events = [passed(boundary, observed_at=f"2026-06-10T{time}Z") for boundary, time in times.items()]
    api.send([*events, events[0] | {"claim_id": "claim-2"}], "events/")
    api.send([observed("current", status="queued", observed_at=ago(hours=2)), *both()])
    page = run_page(api, signed_in).text
    assert all(text in page for text in ("2 s", "5 min", "Double claim", "Earlier reports (1)"))


def test_a_field_may_be_named_like_a_method_of_a_mapping(api, signed_in):
    api.send(both(fields={"items": "fine-value"}))
    api.send({"run": both()[0]["run"], "fields": {"items": "other-value"}}, "shadow-comparisons/")
    page = run_page(api, signed_in).text
    assert ("fine-value" in page, "other-value" in page) == (True, True)


def test_a_refresh_updates_rows_in_place_and_only_counts_newer_runs(api, signed_in):
    api.send(observed("current"))
    browser = signed_in()

    def refresh(page):
        address = re.search(r'hx-get="(/runs/[^"]+)"', page.text)[1].replace("&amp;", "&")
        return browser.get(address, headers={"HX-Request": "true"})

    first = browser.get("/runs/")
    assert refresh(first).status_code == 204
    api.send([observed("shadow", observed_at=ago(hours=2)), *both("newer")])
    second = refresh(first)
    assert [(run.ref, run.verdict) for run in second.context["runs"]] == [("run-1", "match")]
    assert "Show 1 newer run<" in second.text
    assert refresh(second).status_code == 204


def test_an_operator_finds_a_mismatch_and_walks_to_the_next_by_keyboard(server, visitor):
    project = unique()
    broken = {"status": "failed", "steps": [step("charge card", "failed", failure_category="timeout")]}
    for hours, (run, shadow) in enumerate([("newest", broken), ("fine", None), ("oldest", broken)], 1):
        keys = {"project": project, "steps": [step("charge card")], "observed_at": ago(hours=hours)}
        server.send(both(f"{project}-{run}", shadow, **keys))
    page = visitor.sign_in(server, "operator")
    page.keyboard.press("/")
    page.keyboard.type(f"{project}-")
    page.keyboard.press("Enter")
    expect(page.locator("a.row")).to_have_count(3)
    page.wait_for_load_state()
    page.keyboard.press("j")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_contain_text(re.compile("newest.*mismatch", re.DOTALL))
    expect(page.get_by_role("row", name=re.compile("Differs: status"))).to_contain_text("failed")
    expect(page.get_by_role("row", name=re.compile("Differs: step charge card"))).to_contain_text("timeout")
    page.wait_for_load_state()
    page.goto(page.url.partition("?")[0])  # outside a filtered list, the next mismatch
    page.keyboard.press("n")
    expect(page.get_by_role("heading", level=1)).to_contain_text("oldest")


def test_local_times_and_an_expired_sign_in_show_in_the_browser(server, visitor):
    project = unique()
    server.send(both(project=project, observed_at="2026-06-10T08:00:00Z"))
    page = visitor.sign_in(server, "viewer", timezone_id="Asia/Tokyo")
    page.goto(f"/runs/?project_id={project}")
    page.get_by_label("Times").select_option("local")
    expect(page.locator("time")).to_contain_text("2026-06-10 17:00:00")
    page.context.clear_cookies()
    expect(page.get_by_role("alert")).to_contain_text("Your sign-in has expired")
    visitor.complaints.clear()  # the browser notes the 401


def test_a_runs_answer_reads_its_events_once(api):
    api.send([passed("claimed"), passed("claimed", claim_id="claim-2")], "events/")
    route = f"runs/{api.one('runs/')['id']}/"
    with statements() as queries:
        run = api.get(route)
    assert (len(run["events"]), run["anomalies"][0]["kind"]) == (2, "double_claim")
    assert sum("runs_event" in query for query in queries) == 1
