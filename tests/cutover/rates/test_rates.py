"""A job that varies: an honest port gets through, and a worse one is stopped with its step named."""

import re
from random import Random
from urllib.parse import parse_qsl, urlsplit

import pytest
from playwright.sync_api import expect

from pilot.runs.models import Automation, Run
from pilot.runs.retention.services import prune_runs
from tests.cutover.history import WHY, check_of, cut_over, propose, push, readiness, unmet
from tests.support.reports import ago, both, observed, step, unique

BY_RATES = {"comparison": "rates", "varying": ["tokens"], "policy": {"max_failure_increase": 0.1}}


def attempt(chance, test_fails=0.1, tokens=1000, reviews=True):
    if chance.random() < test_fails:
        return {"status": "failed", "steps": [step("plan"), step("test", "failed")]}
    fields = {"tokens": round(tokens * chance.uniform(0.5, 1.5))} if tokens else {}
    return {"steps": [step("plan"), step("test"), *[step("review")] * reviews], "fields": fields}


def tickets(count=400, project="shop", **port):
    chance = Random(3)
    return [
        observed(side, f"t{n}", project, observed_at=ago(hours=32 - 30 * n / count), **attempt(chance, **habits))
        for n in range(count)
        for side, habits in (("current", {}), ("shadow", port))
    ]


def by_rates(api, reports):
    api.send(reports[:2])
    pk = api.configure(BY_RATES)["id"]
    api.send(reports)
    return f"automations/{pk}/"


def whole(api, route):
    return api.get(f"{route}rates/")["results"][0]


def test_an_honest_port_is_ready_and_its_decision_freezes_the_table(api, signed_in):
    route = by_rates(api, tickets())
    assert (unmet(api), api.rows("divergences/")) == ({}, [])
    table, decision = api.get(f"{route}rates/"), cut_over(api)
    assert decision["evidence"]["rates"] == table
    assert "comparison went from exact to rates." in [one["text"] for one in decision["loosenings"]]
    for address in (f"/decisions/{decision['id']}/", f"/decisions/{decision['id']}/evidence.html"):
        assert "The margin is 10 points" in signed_in().get(address).text


@pytest.mark.parametrize(
    ("port", "checks", "named"),
    [
        ({"test_fails": 0.35}, {"outcomes": "fail", "step_outcomes": "fail"}, "“test” fails in"),
        ({"reviews": False}, {"step_outcomes": "fail"}, "“review” is left out"),
        ({"tokens": 1400}, {"measures": "fail"}, "the mean of “tokens” went from"),
        ({"tokens": 0}, {"measures": "fail", "outputs": "insufficient"}, "“tokens” is no number"),
    ],
)
def test_a_worse_port_is_stopped_and_the_cause_is_named(api, port, checks, named):
    route = by_rates(api, tickets(**port))
    assert re.findall("“.*”", named)[0] in api.get(f"{route}rates/")["finding"]
    assert unmet(api) == checks
    assert named in check_of(api, readiness(api)["next_check"])["detail"]


def test_a_shadow_whose_failures_stand_while_the_current_side_tries_again_is_stopped_until_it_does_too(api):
    def tried_again(side):
        keys = {"attempt_count": 2, "observed_at": ago(seconds=0), **attempt(Random(0), test_fails=0)}
        api.send([observed(side, run_id, **keys) for run_id in hard[1:]])

    hard = [f"hard{n}" for n in range(120)]
    failures = [one for run_id in hard for one in both(run_id, status="failed", observed_at=ago(hours=3))]
    by_rates(api, tickets() + failures)
    assert unmet(api) == {}
    tried_again("current")
    assert unmet(api) == {"outcomes": "fail"}
    tried_again("shadow")
    assert unmet(api) == {}


def test_a_new_label_that_runs_again_only_what_went_well_is_not_ready(api):
    reports = tickets(600, test_fails=0.35)
    by_rates(api, reports)
    went_well = [one for one in reports if one["side"] == "shadow" and one["status"] != "failed"]
    api.send([{**one, "workflow_version": "2", "observed_at": ago(seconds=0)} for one in went_well])
    api.configure({"policy": {"min_soak_hours": 0, "min_failed_runs": 0}})
    assert unmet(api) == {"coverage": "insufficient"}
    listed = api.rows("runs/", evidence="passed_over", project_id="shop", automation_id="billing", page_size=500)
    assert check_of(api, "coverage")["figure"] == f"{len(listed)} left out"


def test_a_step_that_a_rule_ignores_may_be_left_out(api, finish_jobs):
    by_rates(api, tickets(reviews=False))
    api.ok("POST", "rules/", {"project_id": "shop", "kind": "ignore", "field": "steps", "key": "review", **WHY})
    finish_jobs()
    assert unmet(api) == {}


def test_a_few_runs_say_how_many_more_it_takes(api):
    by_rates(api, tickets(40))
    found = check_of(api, "outcomes")
    assert found["state"] == "insufficient" and "more runs" in found["detail"]


def test_other_fields_and_hangs_are_judged_as_before(api):
    by_rates(api, both("chance", {"attempt_count": 2, "fields": {"tokens": 2}}, fields={"tokens": 1}))
    api.send(both("failed", {"status": "failed", "fields": {}}, fields={"rows": 1}))
    api.send(both("wrong", {"fields": {"rows": 2}}, fields={"rows": 1}) + both("hung", {"status": "running"}))
    assert {one["excused_by"] for run in ("chance", "failed") for one in api.run(run)["differences"]} == {"chance"}
    assert sorted(row["run_id"] for row in api.rows("runs/", verdict="mismatch")) == ["hung", "wrong"]


def test_only_a_new_label_or_a_restart_puts_a_first_failure_behind(api):
    route = by_rates(api, both(shadow={"status": "failed"}, observed_at=ago(days=40)))
    for keys, failed in (({}, 1), ({"attempt_count": 2}, 1), ({"workflow_version": "2"}, 0)):
        api.send(observed("shadow", observed_at=ago(seconds=0), **keys))
        assert (whole(api, route)["pairs"], whole(api, route)["only_shadow"]) == (1, failed)
    api.configure({"evidence_versions": "all"})
    assert (whole(api, route)["pairs"], whole(api, route)["only_shadow"]) == (1, 1)
    api.ok("POST", f"{route}restart-evidence/", WHY)
    assert whole(api, route)["pairs"] == 0
    api.send(observed("shadow", observed_at=ago(seconds=0)))
    assert (whole(api, route)["pairs"], whole(api, route)["only_shadow"]) == (1, 0)


def test_pruning_keeps_what_rates_count(api):
    by_rates(api, both("old", {"status": "failed"}, observed_at=ago(days=90)) + both("new"))
    now = Run.objects.get(ref="new").time_ns
    assert prune_runs(Automation.objects.get(), now, now, list, dry_run=False).removed == 0


def test_the_form_offers_a_margin_that_is_set_without_rounding_it(api, signed_in):
    api.send(both())
    pk = api.configure({"policy": {"max_failure_increase": 0.0125}})["id"]
    assert 'value="1.25"' in signed_in().get(f"/automations/{pk}/rates/").text


def test_rates_need_a_margin_from_some_layer(api):
    api.send(both())
    automation = Automation.objects.get()
    own, project = f"automations/{automation.pk}/", f"projects/{automation.project_id}/"
    assert api.call("PATCH", own, {"comparison": "rates"}).json()["errors"][0]["field"] == "policy.max_failure_increase"
    api.ok("PATCH", project, {"defaults": {"policy": {"max_failure_increase": 0.05}}})
    api.ok("PATCH", own, {"comparison": "rates"})
    assert api.call("PATCH", project, {"defaults": None}).status_code == 400


def test_accepting_every_divergence_does_not_hide_a_worse_port(api):
    api.send(tickets(test_fails=0.3))
    for divergence in api.rows("divergences/"):
        api.ok("POST", f"divergences/{divergence['id']}/accept/", WHY)
    assert unmet(api) == {"outcomes": "fail"}
    api.configure({"policy": {"max_failure_increase": 0.3}})
    assert unmet(api) == {}


def test_steps_stand_in_workflow_order_and_each_figure_lists_its_runs(api, signed_in):
    push(api, "1", "review", "plan", "test")
    route = by_rates(
        api, [*tickets(60), *both("short", {"steps": [step("plan")]}, steps=[step("plan"), step("review")])]
    )
    rows = signed_in("viewer").get(f"/{route}rates/").context["rate_rows"]
    assert [row["step_id"] for row in rows] == [None, "review", "plan", "test"] and rows[1]["left_out"] == 1
    for row in rows:
        for figure in ("pairs", "current_failed", "shadow_failed", "only_current", "only_shadow", "left_out"):
            filters = dict(parse_qsl(urlsplit(row["link"]).query))
            assert len(api.rows("runs/", rate=figure, page_size=500, **filters)) == row[figure], (filters, figure)
    assert api.rows("runs/", rate="pairs", workflow_version="never-reported", **filters) == []


def test_readiness_leads_a_job_that_varies_to_rates_with_a_preview(server, visitor):
    project = unique()
    server.send(tickets(project=project))
    page = visitor.sign_in(server)
    page.goto(f"/automations/{server.one('automations/', project_id=project)['id']}/readiness/")
    expect(page.locator("#next-step")).to_contain_text("seems to vary")
    page.locator("#next-step").get_by_role("link", name="Preview it by rates").click()
    expect(page.get_by_role("checkbox", name="tokens")).to_be_checked()
    page.get_by_label("The rise in failed runs").fill("10")
    expect(page.locator("#preview")).to_contain_text("already shown to be within 10 points")
    page.get_by_role("button", name="Compare by rates").click()
    expect(page.get_by_text("It is now compared by rates.")).to_be_visible()
    assert server.one("automations/", project_id=project)["varying"] == ["tokens"]


def test_a_reviewer_sees_that_earlier_versions_did_worse(api):
    by_rates(api, both("first", {"status": "failed"}, observed_at=ago(hours=3)) + both(workflow_version="2"))
    shown = api.get(propose(api, override=readiness(api)["unmet"]))["loosenings"]
    assert "leave out 1 pair of earlier versions, where the shadow failed in 1 and" in str(shown)
