"""Histories that look clean and prove too little, each with its honest way through."""

import pytest

from pilot.runs.models import Divergence
from tests.cutover.history import (
    EASED,
    WHY,
    check_of,
    cut_over,
    diverge,
    import_rows,
    make_ready,
    readiness,
    runs,
    unmet,
)
from tests.support.reports import ago, both, observed, step


def take_offer(api, name, label):
    [patch] = [offer["patch"] for offer in check_of(api, name)["offers"] if label in offer["label"]]
    api.configure(patch)


def send_eased(api, reports):
    api.send(reports)
    api.configure({"policy": EASED})


def nights(count):
    """The current side of a nightly job, whose oldest night failed."""
    return [
        observed("current", f"night-{n}", observed_at=ago(days=count - n), fields={"total": n})
        | ({} if n else {"status": "failed"})
        for n in range(count)
    ]


def backfill(currents, **keys):
    """Their shadows, run over the last 30 hours."""
    return [
        current | {"side": "shadow", "observed_at": ago(hours=30 - 29 * n / (len(currents) - 1))} | keys
        for n, current in enumerate(currents)
    ]


def test_an_open_divergence_holds_the_gate_however_old_it_is(api):
    diverge(api, observed_at=ago(days=15), workflow_version="0")
    make_ready(api)
    assert (unmet(api), check_of(api, "divergences")["figure"]) == ({"divergences": "fail"}, "1 open")
    api.ok("POST", f"divergences/{Divergence.objects.get().pk}/accept/", WHY)
    assert unmet(api) == {}


def test_a_fix_is_tried_only_by_a_run_that_has_what_differed(api):
    make_ready(api)
    api.send(both("bad", {"fields": {"tax": 2}}, fields={"tax": 1}, observed_at=ago(days=15)))
    api.ok("POST", f"divergences/{Divergence.objects.get().pk}/fix/", WHY)
    api.send(both("untaxed", observed_at=ago(seconds=0)))
    assert unmet(api) == {"divergences": "insufficient"}
    api.send(both("taxed", fields={"tax": 3}, observed_at=ago(seconds=0)))
    assert unmet(api) == {}


@pytest.mark.parametrize(("label", "reruns", "held"), [("1", 12, {"reruns": "insufficient"}), ("2", 0, {})])
def test_a_wrong_shadow_that_is_run_again_starts_clean_only_under_a_new_label(api, label, reruns, held):
    currents = nights(12)
    send_eased(api, currents + backfill(currents, workflow_version="1", fields={"total": -1}, observed_at=ago(days=2)))
    assert readiness(api)["mismatches"] == 12
    api.send(backfill(currents, workflow_version=label))
    assert (readiness(api)["mismatches"], readiness(api)["reruns"], unmet(api)) == (0, reruns, held)


def test_a_current_side_that_is_run_again_does_not_make_an_old_shadow_look_new(api):
    old = runs(observed_at=ago(days=5))
    send_eased(api, old)
    api.send([side | {"observed_at": ago(hours=1)} for side in old[-4:] if side["side"] == "current"])
    assert unmet(api) == {"soak": "insufficient", "freshness": "insufficient"}


def test_imported_rows_with_no_time_are_no_evidence(api):
    import_rows(api, [{key: value for key, value in side.items() if key != "observed_at"} for side in runs()])
    assert (readiness(api)["compared"], readiness(api)["undated"]) == (0, 12)
    assert "observed_at" in check_of(api, "agreement")["advice"]


def test_a_label_that_changes_with_every_deploy_is_offered_to_count_them_together(api):
    send_eased(api, [side | {"workflow_version": f"build-{place // 4}"} for place, side in enumerate(runs())])
    assert (readiness(api)["workflow_version"], readiness(api)["compared"]) == ("build-5", 2)
    take_offer(api, "agreement", "all versions")
    assert (readiness(api)["compared"], unmet(api)) == (12, {})


def test_refused_reports_are_missing_at_once_until_they_are_sent_again(api):
    make_ready(api)
    api.post("observations/", both("refused", {"status": "failed"}, safe_summary="see https://example.test/log"))
    assert (readiness(api)["refused"], unmet(api)) == (1, {"coverage": "fail"})
    api.send(both("refused"))
    assert (readiness(api)["refused"], unmet(api)) == (0, {})


def test_a_backfill_cannot_hide_a_date_that_it_missed(api):
    currents = nights(30)
    shadows = backfill(currents, workflow_version="2")
    missed = shadows.pop(5)
    send_eased(api, currents + shadows)
    assert (readiness(api)["missing_shadow"], unmet(api)) == (1, {"coverage": "fail"})
    api.send(missed)
    assert unmet(api) == {}


def test_a_nightly_job_is_told_to_backfill_and_gets_there_with_the_default_policy(api):
    currents = nights(299)
    api.send(currents[-7:] + [current | {"side": "shadow"} for current in currents[-7:]])
    assert readiness(api)["next_step"].startswith("Backfill: run the shadow for 292 more past dates")
    api.send(currents[:-7] + backfill(currents[:-7]))
    assert readiness(api)["verdict"] == "ready"


def test_shadows_that_failed_while_the_current_side_still_runs_hold_the_gate(api):
    make_ready(api)
    lately = {"status": "running", "observed_at": ago(minutes=2)}
    api.send([side for n in range(5) for side in both(f"slow-{n}", {"status": "failed"}, **lately)])
    assert unmet(api) == {"settled": "insufficient"}
    api.send([observed("current", f"slow-{n}", status="failed", observed_at=ago(minutes=1)) for n in range(5)])
    assert unmet(api) == {}


def test_runs_that_all_fail_on_both_sides_prove_nothing(api):
    make_ready(api, status="failed")
    assert unmet(api) == {"success_paths": "insufficient"}


@pytest.mark.parametrize(("meaning", "compared"), [("a success", 13), ("a failure", 13), ("not finished", 12)])
def test_an_unlisted_status_is_named_and_settled_in_one_step(api, meaning, compared):
    make_ready(api)
    api.send(both("odd", status="skipped"))
    assert unmet(api) == {"statuses": "insufficient"}
    take_offer(api, "statuses", f"“skipped” is {meaning}")
    assert (readiness(api)["compared"], unmet(api)) == (compared, {})


def test_a_run_that_is_only_waiting_is_not_compared(api):
    api.send(both(status="waiting"))
    assert (readiness(api)["compared"], readiness(api)["pending"]) == (0, 1)


def test_a_failure_of_the_current_side_alone_tries_no_failure_path(api):
    send_eased(api, runs(shadow={"status": "completed"}))
    api.ok("POST", f"divergences/{Divergence.objects.get().pk}/accept/", WHY)
    assert unmet(api) == {"failure_paths": "insufficient"}


@pytest.mark.parametrize("fields", [{}, {"total": 7}], ids=["absent", "constant"])
def test_outputs_that_are_absent_or_never_vary_hold_the_gate_unless_the_job_has_none(api, fields):
    send_eased(api, runs(20, fields=fields))
    assert unmet(api) == {"outputs": "insufficient"}
    take_offer(api, "outputs", "no output")
    assert unmet(api) == {}


def test_outputs_that_a_rule_ignores_are_not_compared(api):
    make_ready(api)
    api.ok("POST", "rules/", {"project_id": "shop", "kind": "ignore", "field": "fields", **WHY})
    assert unmet(api) == {"outputs": "insufficient"}


def test_steps_on_the_current_side_alone_hold_the_gate_until_a_rule_ignores_steps(api):
    make_ready(api, steps=[step("pay")], shadow={"steps": []})
    assert unmet(api) == {"steps": "insufficient"}
    api.ok("POST", "rules/", {"project_id": "shop", "kind": "ignore", "field": "steps", **WHY})
    assert unmet(api) == {}


@pytest.mark.parametrize(("shadows_file", "held"), [("0" * 16, {"source": "insufficient"}), ("1" * 16, {})])
def test_one_file_imported_as_both_sides_is_no_evidence(api, shadows_file, held):
    sides = runs()
    import_rows(api, sides[::2])
    import_rows(api, sides[1::2], file=shadows_file)
    api.configure({"policy": EASED})
    assert unmet(api) == held


def test_a_new_system_that_fails_after_the_cutover_is_not_green(api):
    make_ready(api)
    cut_over(api)
    api.send([observed("shadow", f"live-{n}", status="failed", observed_at=ago(seconds=0)) for n in range(10)])
    assert (readiness(api)["verdict"], unmet(api)) == ("not_ready", {"health": "fail"})
    api.send([observed("shadow", f"mended-{n}", observed_at=ago(seconds=0)) for n in range(200)])
    assert unmet(api) == {}


@pytest.mark.parametrize("anomaly", ["conflict", "ran_twice"])
def test_a_rival_result_counts_as_a_rerun(api, anomaly):
    make_ready(api)
    current, shadow = both("rival", fields={"total": 1})
    first, second = ({**shadow, "run": {**shadow["run"], "trace_id": trace}} for trace in ("a", "b"))
    if anomaly == "conflict":
        api.send([current, shadow, current | {"fields": {"total": 2}}, shadow | {"fields": {"total": 2}}])
    else:
        api.send([current, first, second | {"observed_at": ago(minutes=30)}])
    assert readiness(api)["reruns"] + readiness(api)["mismatches"] == 1
    assert anomaly in str(api.run("rival")["anomalies"])


def test_after_a_restart_the_same_keys_can_be_backfilled_with_no_reruns(api):
    currents = nights(12)
    api.send(currents + backfill(currents, fields={"total": -1}))
    pk = api.configure({"policy": {**EASED, "min_soak_hours": 0}})["id"]
    api.ok("POST", f"divergences/{Divergence.objects.get().pk}/fix/", WHY)
    api.ok("POST", f"automations/{pk}/restart-evidence/", WHY)
    api.send(backfill(currents, observed_at=ago(seconds=0)))
    assert (readiness(api)["compared"], readiness(api)["reruns"], unmet(api)) == (12, 0, {})


def test_two_versions_that_report_at_once_hold_the_gate(api):
    make_ready(api, workflow_version="1")
    api.send(both("canary", workflow_version="2", observed_at=ago(minutes=2)))
    api.send(both("usual", workflow_version="1", observed_at=ago(minutes=1)))
    assert unmet(api) == {"settled": "insufficient"}
    take_offer(api, "settled", "all versions")
    assert unmet(api) == {}
