"""A sampled shadow, an outage, a faulty current side, two words for one status, and ids that do not pair."""

import json

from playwright.sync_api import expect

from tests.cutover.history import EASED, WHY, check_of, make_ready, propose, readiness, refusal, runs, unmet
from tests.support.reports import ago, both, observed, unique


def alone(count, name="x", project="shop", **keys):
    return [observed("current", f"{name}{n}", project, **keys) for n in range(count)]


def lowered(api):
    return [one["text"] for one in api.get(propose(api))["loosenings"]]


def test_coverage_is_judged_against_the_sample_allowing_for_chance(api):
    api.send(runs(100) + alone(950))
    api.configure({"policy": EASED})
    for rate, state in ((1, "fail"), (0.15, "fail"), (0.1, "pass")):
        api.configure({"sample_rate": rate, "reason": "A tenth is mirrored"})
        assert check_of(api, "coverage")["state"] == state
    assert "sample_rate went from 100% to 10%. Reason: A tenth is mirrored" in lowered(api)


def test_sampling_does_not_explain_refused_reports(api):
    make_ready(api)
    api.configure({"sample_rate": 0.5})
    api.post("observations/", [observed("shadow", f"x{n}", attempt_count=-1) for n in range(2)])
    assert unmet(api) == {"coverage": "fail"}


def test_a_waived_run_leaves_coverage_until_it_is_counted_again_or_reported(api):
    make_ready(api)
    api.send(alone(1))
    route = f"runs/{api.run('x0')['id']}/waive/"
    assert api.post(route, WHY, role="operator").status_code == 403
    assert refusal(api.post(f"runs/{api.run('past-1')['id']}/waive/", WHY)) == (409, "not_missing")
    assert api.ok("POST", route, WHY)["waived"] and api.post(route, WHY).status_code == 409
    assert [readiness(api)[key] for key in ("coverage", "waived", "missing_shadow", "unmet")] == [1, 1, 0, []]
    named = {"project_id": "shop", "automation_id": "billing"}
    assert [len(api.rows("runs/", evidence=figure, **named)) for figure in ("waived", "missing")] == [1, 0]
    assert "Coverage leaves out 1 waived run with a side missing. Reason: agreed at the review" in lowered(api)
    api.ok("DELETE", route)
    assert unmet(api) == {"coverage": "fail"}
    api.ok("POST", route, WHY)
    api.send(observed("shadow", "x0", status="failed"))
    assert [readiness(api)[key] for key in ("waived", "mismatches")] == [0, 1]
    assert [row["action"] for row in api.rows("audit/", action="run")] == ["run.waive", "run.count_again", "run.waive"]


def test_an_outage_is_waived_as_it_was_previewed(server, visitor):
    project = unique()
    server.send(runs(project=project) + alone(3, project=project))
    page = visitor.sign_in(server)
    page.goto(f"/automations/{server.one('automations/', project_id=project)['id']}/coverage/")
    page.get_by_label("Its share of the runs").fill("80")
    expect(page.locator("#sample")).to_contain_text("Coverage would pass")
    form = page.locator("#waive")
    expect(form).to_contain_text("This waives 3 runs")
    server.send(alone(1, "late", project))
    form.get_by_label("Reason").fill("The queue was down")
    form.get_by_role("button", name="Waive these runs").click()
    expect(form).to_contain_text("It would waive 4 runs")
    form.get_by_role("button", name="Waive these runs").click()
    expect(page.get_by_text("4 runs waived")).to_be_visible()


def test_an_outcome_rule_excuses_the_whole_run_where_the_current_side_was_at_fault(api, signed_in):
    healthy = {"status": "completed", "failure_category": "", "fields": {"rows": 3}}
    api.send(
        both("flaky", healthy, status="failed", failure_category="timeout") + both("other", healthy, status="failed")
    )
    rule = {"project_id": "shop", "kind": "outcome", "pairs": [["failed", "completed"]], "failure_category": "timeout"}
    assert refusal(api.post("rules/", rule | WHY | {"pairs": [["completed", "failed"]]})) == (400, "not_a_failure")
    form = signed_in().get(f"/rules/new/?run={api.run('flaky')['id']}").context["values"]
    assert (form["kind"], form["failure_category"]) == ("outcome", "timeout")
    assert api.ok("POST", "rules/preview/", rule)["would_excuse"] == 1
    api.ok("POST", "rules/", rule | WHY)
    assert [api.run(run)["verdict"] for run in ("flaky", "other")] == ["excused", "mismatch"]
    api.configure({"success_statuses": ["completed", "failed"]})
    assert api.run("flaky")["verdict"] == "mismatch"


def test_two_words_for_one_status_are_mapped_in_one_step_and_a_failure_is_not(api, signed_in):
    api.send(both("word", {"status": "FINISHED"}) + both("fault", {"status": "failed"}))
    pk, client = api.configure({"status_map": {"BROKEN": "failed"}})["id"], signed_in()
    word, fault = (client.get(f"/divergences/{api.run(run)['divergence']}/").context for run in ("word", "fault"))
    assert fault["translation"] is None
    assert json.loads(word["translation"].patch) == {"status_map": {"BROKEN": "failed", "finished": "completed"}}
    client.post(
        f"/automations/{pk}/offer/", {"patch": word["translation"].patch, "revision": word["settings_revision"]}
    )
    assert api.run("word")["verdict"] == "match"


def test_the_coverage_page_says_why_runs_do_not_pair(api, signed_in):
    def cause(automation):
        pk = api.one("automations/", automation_id=automation)["id"]
        return signed_in("viewer").get(f"/automations/{pk}/coverage/").context["cause"].finding

    for n in range(1, 5):
        api.send([observed("current", f"2026-03-0{n}"), observed("shadow", f"2026030{n}")])
        api.send([observed("current", f"t{n}", automation="old"), observed("shadow", f"t{n}", automation="new")])
        late = {"observed_at": ago(days=n), "fields": {"rows": 1}}
        api.send(both(f"n{n}", late, automation="nightly", observed_at=ago(days=n + 1)))
    assert "spell their dates differently" in cause("billing")
    assert "only a shadow under the automation “new”" in cause("old")
    assert "a day apart" in cause("nightly")


def test_a_neighbour_that_lost_one_night_is_not_taken_for_the_other_side(api, signed_in):
    api.send([*alone(4), observed("shadow", "x1", automation="neighbour")])
    pk = api.one("automations/", automation_id="billing")["id"]
    assert signed_in("viewer").get(f"/automations/{pk}/coverage/").context["cause"] is None


def test_a_sample_that_has_had_no_run_yet_is_no_failure_while_chance_explains_it(api):
    api.send(alone(20))
    for rate, state in ((0.05, "insufficient"), (0.5, "fail")):
        api.configure({"sample_rate": rate})
        assert check_of(api, "coverage")["state"] == state
