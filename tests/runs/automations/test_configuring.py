import pytest

from pilot.audit.models import AuditEntry
from tests.support.reports import both


@pytest.fixture
def project(api):
    api.send(both(shadow={"status": "SUCCESS"}))
    return f"projects/{api.one('projects/')['id']}/"


def test_an_automation_inherits_what_it_does_not_set(api, project):
    api.ok("PATCH", project, {"defaults": {"grace_seconds": 60, "policy": {"window_days": 30, "min_coverage": 0.9}}})
    api.configure({"grace_seconds": 5, "policy": {"window_days": 7}})
    own = api.configure({"policy": {"min_clean_runs": 10}})
    assert own["overrides"] == {"grace_seconds": 5, "policy": {"window_days": 7, "min_clean_runs": 10}}
    assert (own["grace_seconds"], own["policy"]["min_coverage"]) == (5, 0.9)
    inherited = api.configure({"grace_seconds": None, "policy": {"window_days": None}})
    assert (inherited["grace_seconds"], inherited["policy"]["window_days"]) == (60, 30)


def test_a_projects_default_judges_history_again_and_is_audited(api, project):
    api.ok("PATCH", project, {"defaults": {"status_map": {"success": "completed"}}})
    assert api.run()["verdict"] == "match"
    entry = AuditEntry.objects.get(action="project.configure")
    assert (entry.actor, entry.details["after"]) == ("approver-bot", {"status_map": {"success": "completed"}})


@pytest.mark.parametrize(
    ("patch", "field"),
    [
        ({"grace_seconds": -1}, "grace_seconds"),
        ({"stage": None}, "stage"),
        ({"status_map": {"ok": "a", "OK": "b"}}, "status_map"),
        ({"policy": {"max_mismatch_rate": 1}}, "policy.max_mismatch_rate"),
        ({"policy": {"typo": 1}}, "policy.typo"),
        ({"policy": 3}, "policy"),
    ],
)
def test_a_bad_setting_is_refused_by_name_and_changes_nothing(api, project, patch, field):
    automation = api.one("automations/")
    assert api.call("PATCH", f"automations/{automation['id']}/", patch).json()["errors"][0]["field"] == field
    assert api.call("PATCH", project, {"defaults": patch}).json()["errors"][0]["field"] == f"defaults.{field}"
    assert api.one("automations/") == automation


def test_the_form_sets_what_is_filled_in_and_inherits_the_rest(api, project, signed_in):
    api.configure({"grace_seconds": 5, "policy": {"window_days": 7}})
    address = f"/automations/{api.one('automations/')['id']}/settings/"
    form = {"status_map": "SUCCESS -> completed\r\n\r\nERROR=failed", "grace_seconds": "", "success_statuses": "a, b"}
    assert signed_in().post(address, form).status_code == 303
    assert api.one("automations/")["overrides"] == {
        "status_map": {"SUCCESS": "completed", "ERROR": "failed"},
        "success_statuses": ["a", "b"],
        "policy": {"window_days": 7},
    }
    assert "ERROR = failed" in signed_in("viewer").get(address).text
    assert "line 2 must read" in signed_in().post(address, {"status_map": "a = b\nc"}).text


def test_the_project_form_sets_failure_categories(api, project, signed_in):
    signed_in().post(f"/{project}", {"failure_categories": "no_stock no_card", "grace_seconds": "30"})
    assert (
        api.get(project).items()
        >= {"failure_categories": ["no_stock", "no_card"], "defaults": {"grace_seconds": 30}}.items()
    )
