import time

import pytest

from pilot.access.models import Project
from pilot.core.readiness.loosening import loosens
from pilot.core.settings import Policy
from pilot.cutover.readiness.loosenings import loosenings_of
from pilot.cutover.readiness.selectors import readiness_from
from pilot.runs.evidence.selectors import read_evidence
from pilot.runs.models import Automation
from tests.cutover.history import WHY, cut_over, decision, diverge, import_rows, make_ready, propose
from tests.support.reports import ago, both, observed

LOOSER = {
    "window_days": (14, 2),
    "max_mismatch_rate": (0.01, 0.02),
    "min_clean_runs": (None, 5000),
    "min_coverage": (0.99, 0.9),
    "max_run_hours": (24, 25),
    "min_failed_runs": (1, 0),
    "min_soak_hours": (24, 1),
    "max_silence_hours": (48, 99),
    "max_slowdown": (1000, None),
    "require_outputs": (True, False),
    "min_success_share": (0.5, 0.1),
    "max_failure_increase": (None, 0.2),
    "max_shift": (0.1, 0.5),
}


def loosenings():
    evidence = read_evidence(Automation.objects.get(ref="billing").pk, time.time_ns())
    return loosenings_of(evidence, readiness_from(evidence))


def texts():
    return [found.text for found in loosenings()]


def set_project_policy(api, **policy):
    api.ok("PATCH", f"projects/{Project.objects.get().pk}/", {"defaults": {"policy": policy}})


@pytest.mark.parametrize("key", Policy.model_fields)
def test_every_threshold_has_a_looser_direction(key):
    strict, loose = LOOSER[key]
    assert loosens(f"policy.{key}", strict, loose)
    assert loosens(f"policy.{key}", loose, strict) == (key == "window_days")
    assert not loosens(f"policy.{key}", strict, strict)


def test_a_loosening_after_the_proposal_is_shown_to_the_approver_and_frozen(api):
    make_ready(api)
    route = propose(api)
    set_project_policy(api, min_failed_runs=0)
    shown = api.get(route)["loosenings"]
    assert [(found["text"], found["by"]) for found in shown] == [
        ("max_mismatch_rate went from 1% to 25%.", "approver-bot"),
        ("min_failed_runs went from 1 to 0 for the whole project.", "approver-bot"),
    ]
    assert api.ok("POST", f"{route}approve/", WHY)["evidence"]["loosenings"] == shown


def test_tightening_an_undone_change_and_a_neighbours_change_are_not_shown(api):
    api.send(both() + both(automation="neighbour"))
    api.configure({"policy": {"min_coverage": 0.1}}, automation_id="neighbour")
    for policy in ({"min_soak_hours": 1}, {"min_soak_hours": 48}, {"max_slowdown": 2}):
        api.configure({"policy": policy}, automation_id="billing")
    set_project_policy(api, min_soak_hours=2)  # the automation's own value stays in force
    assert texts() == []


def test_giving_up_a_stricter_threshold_or_translating_statuses_is_shown(api):
    api.send(both())
    api.configure({"policy": {"max_slowdown": 2}})
    api.configure({"policy": {"max_slowdown": None}, "status_map": {"failed": "completed"}})
    assert texts() == ["status_map went from none to failed = completed.", "max_slowdown went from 2 to unset."]


def test_a_restart_and_a_new_version_say_what_they_left_out(api):
    pk = make_ready(api)
    diverge(api)
    api.ok("POST", f"automations/{pk}/restart-evidence/", WHY)
    assert "left out 1 mismatch in 13 compared runs. Reason: agreed at the review" in texts()[-1]
    diverge(api, "again")
    api.send(both("next", workflow_version="2", observed_at=ago(seconds=0)))
    assert texts()[-1] == "The shadow now reports version 2, which leaves out 2 mismatches from before."


def test_a_declined_proposal_clears_nothing_and_a_loose_policy_outlives_a_cutover(api):
    make_ready(api)
    api.ok("POST", f"{propose(api)}decline/", WHY)
    assert texts() == ["max_mismatch_rate went from 1% to 25%."]
    cut_over(api)
    api.ok("POST", "decisions/", decision("roll_back"))
    assert [(found.text, found.by) for found in loosenings()] == [
        ("max_mismatch_rate went from 1% to 25%.", "approver-bot"),
        (
            "The last cutover was rolled back, and the evidence started anew. Reason: agreed at the review",
            "approver-bot",
        ),
    ]


def test_a_setting_is_listed_once_for_as_long_as_it_is_in_force(api):
    make_ready(api)
    api.configure({"status_map": {"SUCCESS": "completed"}})
    assert texts()[1:] == []
    for status_map in ({"a": "failed"}, {"b": "failed"}):
        api.configure({"status_map": status_map, "success_statuses": ["completed", "fine"]})
    cut_over(api)
    api.ok("POST", "decisions/", decision("roll_back"))
    assert texts()[1:3] == [
        "success_statuses gained fine and lost succeeded success done ok.",
        "status_map went from none to b = failed.",
    ]
    assert {found.by for found in loosenings()} == {"approver-bot"} and len(texts()) == 4


def test_what_was_loosened_with_results_in_view_is_set_apart(api, signed_in):
    api.send(observed("current"))
    pk = api.configure({"policy": {"min_soak_hours": 1}})["id"]
    api.send(both("later", observed_at=ago(seconds=0)))
    api.configure({"policy": {"min_coverage": 0.5}})
    assert [found.after_first_run for found in loosenings()] == [False, True]
    page = signed_in().get(f"/automations/{pk}/readiness/").text
    places = [
        page.index(text) for text in ("After the evid", "min_coverage went", "Before the evid", "min_soak_hours went")
    ]
    assert places == sorted(places)


def test_rules_and_acceptances_are_listed_by_the_runs_of_the_evidence_that_they_excuse(api):
    make_ready(api)
    for number, age in enumerate([ago(days=30), ago(days=14, minutes=-1), ago(hours=3), ago(hours=3)]):
        api.send(both(f"noisy-{number}", {"fields": {"stamp": 1}}, observed_at=age))
    diverge(api)
    for field in ("fields", "steps"):
        api.ok("POST", "rules/", {"project_id": "shop", "kind": "ignore", "field": field, **WHY})
    api.ok("POST", f"divergences/{api.one('divergences/')['id']}/accept/", WHY)
    assert [(found.kind, found.runs) for found in loosenings()] == [("rule", 3), ("acceptance", 1), ("policy", None)]
    assert texts()[0] == "The rule “ignore every field” excuses 3 of 16 compared runs. Reason: agreed at the review"


@pytest.mark.parametrize(("key", "value"), [("min_clean_runs", 5), ("max_slowdown", 2)])
def test_an_automation_switches_off_what_its_project_sets(api, key, value):
    api.send(both())
    set_project_policy(api, **{key: value})
    assert api.configure({"policy": {key: 0}})["policy"][key] is None
    assert api.configure({"policy": {key: None}})["policy"][key] == value


def test_that_most_runs_are_excused_stands_first(api):
    make_ready(api, shadow={"attempt_count": 2})
    api.ok("POST", "rules/", {"project_id": "shop", "kind": "ignore", "field": "attempt_count", **WHY})
    assert texts() == [
        "Most compared runs are excused, not matched: 12 of 12.",
        "The rule “ignore attempt count” excuses 12 of 12 compared runs. Reason: agreed at the review",
        "max_mismatch_rate went from 1% to 25%.",
    ]


def test_an_import_that_corrects_a_mismatch_away_or_is_withdrawn_with_one_is_shown(api, finish_jobs):
    current, shadow = both("corrected")
    import_rows(api, [current, shadow | {"status": "failed"}])
    withdrawn = import_rows(api, both("withdrawn", {"status": "failed"}), file="1" * 16)
    assert texts() == []
    import_rows(api, [shadow], file="2" * 16)
    api.ok("DELETE", withdrawn, WHY)
    finish_jobs()
    assert [text.split(" ", 2)[2] for text in texts()] == [
        "corrected earlier results, which removed 1 mismatch.",
        "was withdrawn, which removed 1 mismatch. Reason: agreed at the review",
    ]
