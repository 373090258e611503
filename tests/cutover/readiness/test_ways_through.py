"""An honest team that does as `next_step` says gets further."""

from tests.cutover.readiness.records import WHY, check, readiness, record, route
from tests.support.reports import ago, both, observed, passed


def test_a_busy_job_whose_label_changes_before_it_has_soaked_is_offered_all_versions(api):
    api.send(record(960, shadow=lambda number: {"workflow_version": f"build-{number // 320}"}))
    api.send(both("fails", {"workflow_version": "build-2"}, status="failed"))
    assert readiness(api)["unmet"] == ["soak"]
    [offer] = check(api, "soak")["offers"]
    api.configure(offer["patch"])
    assert readiness(api)["verdict"] == "ready"


def test_a_nightly_job_that_has_had_several_labels_is_still_told_to_backfill(api):
    api.send(record(12, start=12 * 24, shadow=lambda number: {"workflow_version": f"build-{number // 4}"}))
    advice = readiness(api)["next_step"]
    assert "count all versions" in advice
    assert "Backfill" in advice


def test_a_new_label_is_not_advised_where_it_would_start_nothing(api):
    api.send(record(20, shadow=lambda number: {"attempt_count": 2}))
    assert "new version label" in check(api, "agreement")["advice"]
    api.configure({"evidence_versions": "all"})
    assert "label" not in check(api, "agreement")["advice"]


def test_results_from_before_the_evidence_are_not_blamed_on_run_ids(api):
    api.send(record(5, start=30 * 24, end=20 * 24))
    assert readiness(api)["next_step"].startswith("Run the shadow again")


def test_a_window_too_short_to_soak_in_is_named(api):
    api.send(record(5, start=20))
    api.configure({"policy": {"window_days": 1}})
    assert check(api, "soak")["advice"] == "Raise window_days, or lower min_soak_hours."


def test_a_backfill_of_one_old_date_is_told_of_the_dates_since(api):
    past = [observed("current", f"day-{days}", observed_at=ago(days=days)) for days in range(20, 40)]
    api.send([*record(), *past])
    assert readiness(api)["verdict"] == "ready"
    api.send(observed("shadow", "day-39"))
    assert readiness(api)["next_step"].startswith("Backfill every date since the oldest")
    api.send([observed("shadow", f"day-{days}") for days in range(20, 39)])
    assert readiness(api)["verdict"] == "ready"


def test_a_run_whose_reports_are_lost_is_left_behind_by_a_restart(api):
    api.send(record(start=60))
    api.send(passed("claimed", "lost", observed_at=ago(hours=30)), "events/")
    assert "restart the evidence" in readiness(api)["next_step"]
    api.ok("POST", f"{route(api)}restart-evidence/", WHY)
    assert "settled" not in readiness(api)["unmet"]


def test_a_shadow_that_is_only_faster_is_told_of_the_grace(api):
    api.send([*record(), *both("slow", {"status": "completed"}, status="running")])
    assert "raise grace_seconds" in readiness(api)["next_step"]
    api.configure({"grace_seconds": 2 * 3600})
    assert readiness(api)["verdict"] == "ready"
