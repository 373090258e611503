import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from pilot.access.models import Project
from pilot.audit.models import AuditEntry
from pilot.versions import services
from pilot.versions.models import Version
from tests.support.reports import unique
from tests.support.versions import chain, recorded, submit

FIXTURES = Path(__file__).parents[1] / "fixtures/definitions"


def refusal(answer):
    error = answer.json()["errors"][0]
    return answer.status_code, error["field"], error["rule"]


def test_a_new_version_supersedes_its_parent_and_carries_the_report(api):
    first, second = recorded(api, chain("a")), recorded(api, chain("a", "b.1"))
    assert (first["parent"], first["workflow_version"]) == (None, "1")
    assert (second["parent"], second["workflow_version"], second["report"]["added"]) == (first["id"], "2", ["b.1"])
    assert [row["state"] for row in api.rows("versions/", workflow="billing")] == ["active", "superseded"]
    assert api.one("workflows/", project_id="shop")["active_version"] == second["id"]
    actions = AuditEntry.objects.filter(project_ref="shop").order_by("pk").values_list("action", flat=True)
    assert list(actions) == ["version.record", "version.record", "version.supersede"]


def test_the_report_is_read_from_the_version_record_after_a_restart_and_the_file_is_kept_nowhere(site):
    parent, child = ((FIXTURES / f"pairs/inserted/{name}.yaml").read_text() for name in ("parent", "child"))
    recorded(site.start(), parent)
    version = recorded(site, child + "    prompt: canary-prompt\n", filename="/home/canary-folder/flow.yaml")
    assert submit(site, "steps: [canary-broken").status_code == 400
    site.stop(signal.SIGKILL)
    report = site.start().get(f"versions/{version['id']}/")["report"]
    assert (report["added"], report["removed"]) == (["fraud.screen"], [])
    assert report["retained"] == ["take-order", "stock.reserve", "charge card", "20", "3"]
    assert site.places_holding("fraud.screen")
    assert site.places_holding("canary") == []


def test_a_rejected_version_answers_with_the_report_and_is_not_recorded(api):
    recorded(api, chain("a"))
    answer = submit(api, chain("z"))
    assert refusal(answer) == (400, "source", "no_steps_retained")
    assert answer.json()["report"]["removed"] == ["a"]
    assert Version.objects.count() == 1


@pytest.mark.parametrize(
    ("source", "keys", "field", "rule"),
    [
        (chain("a", "a"), {}, "source", "duplicate_step_id"),
        ("steps: [", {}, "source", "invalid_yaml"),
        ("steps: []\n#" + "x" * 5 * 2**20, {}, "source", "too_large"),
        ("steps: []", {}, "workflow", "required"),
        (chain("a", workflow="the canary"), {}, "workflow", "whitespace"),
        (chain("a", version="https://canary.example"), {}, "workflow_version", "url"),
        (chain("a", version=["canary"]), {}, "workflow_version", "not_text"),
        (chain("a"), {"author": "canary@example.com"}, "author", "email_address"),
        (chain("a"), {"format": "canary"}, "format", "unknown_value"),
        (chain("a"), {"format": "bpmn"}, "source", "unknown_format"),
        ("steps: []\n# \ud800", {"workflow": "w"}, "source", "invalid_encoding"),
    ],
    ids=lambda value: str(value)[:20].encode(errors="replace").decode(),
)
def test_a_refusal_names_the_field_and_rule_and_creates_nothing(api, source, keys, field, rule):
    answer = submit(api, source, **keys)
    assert refusal(answer) == (400, field, rule)
    assert b"canary" not in answer.content
    assert not Project.objects.exists()


def test_layout_alone_makes_no_version_but_any_other_key_or_a_new_label_does(api):
    first = recorded(api, "workflow: w\nowner: x\nsteps: [{id: a, tries: 2}]")
    again = submit(api, "# note\nsteps:\n- tries: 2\n  id: 'a'\nowner: x\nworkflow: w\n")
    assert (again.status_code, again.json()["id"]) == (200, first["id"])
    other = "workflow: w\nowner: y\nsteps: [{id: a, tries: 2}]"
    assert recorded(api, other)["report"]["changed"] == []
    assert recorded(api, other, workflow_version="release-9")["workflow_version"] == "release-9"
    assert submit(api, other, workflow_version="release-9").status_code == 200


def test_the_label_is_the_requests_else_the_files_else_a_free_number(api):
    assert recorded(api, chain("a", version="x"), workflow_version="3")["workflow_version"] == "3"
    assert recorded(api, "workflow: billing\nversion: 1.10\nsteps: [{id: a}]")["workflow_version"] == "1.10"
    assert recorded(api, chain("a", "b"))["workflow_version"] == "4"
    assert refusal(submit(api, chain("a", "c", version="3"))) == (409, "workflow_version", "label_taken")


@pytest.mark.parametrize(
    ("name", "workflow", "file_format"),
    [
        ("refund.toml", "refund", "native"),
        ("export.asl.json", "export", "asl"),
        ("claim.bpmn", "claim", "bpmn"),
        ("release.yml", "release", "github-actions"),
        ("nightly.argo.yaml", "nightly", "argo"),
    ],
)
def test_each_format_is_recorded_under_its_own_name(api, name, workflow, file_format):
    version = recorded(api, (FIXTURES / name).read_text(), filename=f"flows/{name}")
    assert (version["workflow"], version["format"]) == (workflow, file_format)


def test_a_file_of_several_processes_is_named_without_flowables_double_extension(api):
    source = '<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL"><process/><process/></definitions>'
    assert recorded(api, source, filename="orders.bpmn20.xml")["workflow"] == "orders"


def test_a_version_that_got_in_first_becomes_the_parent(api, monkeypatch):
    recorded(api, chain("a", "b"))
    make_plan = services.make_plan

    def plan_then_lose_the_race(submitted):
        plan = make_plan(submitted)
        monkeypatch.setattr(services, "make_plan", make_plan)
        recorded(api, chain("b"))
        return plan

    monkeypatch.setattr(services, "make_plan", plan_then_lose_the_race)
    assert refusal(submit(api, chain("a"))) == (400, "source", "no_steps_retained")


def test_versions_submitted_at_once_form_one_line(server):
    project = unique()
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda n: recorded(server, chain("a", f"extra {n}"), project_id=project), range(6)))
    rows = server.rows("versions/", project_id=project)
    assert [row["parent"] for row in rows] == [*(row["id"] for row in rows[1:]), None]
    assert [row["state"] for row in rows] == ["active", *["superseded"] * 5]


def test_another_projects_versions_are_out_of_reach(api):
    version, own = recorded(api, chain("a")), recorded(api, chain("a"), project_id="other")
    workflow, outsider = api.one("workflows/", project_id="shop")["id"], api.token("approver", "other")
    routes = [f"versions/{version['id']}/", f"versions/{version['id']}/diff/", f"workflows/{workflow}/"]
    routes += [f"workflows/{workflow}/steps/", f"versions/{own['id']}/diff/?against={version['id']}"]
    assert [api.call("GET", route, token=outsider).status_code for route in routes] == [404] * 5
    assert [row["project_id"] for row in api.get("versions/", token=outsider)["results"]] == ["other"]
    assert [row["project_id"] for row in api.get("workflows/", token=outsider)["results"]] == ["other"]
    assert submit(api, chain("z"), token=outsider).status_code == 403
    assert submit(api, chain("a", "b"), role="viewer").status_code == 403


def test_a_stored_id_that_a_stricter_screen_would_refuse_stays_readable(api, signed_in):
    version = recorded(api, chain("a", "old-id"))
    stored = Version.objects.get()
    stored.definition_json = stored.definition_json.replace("old-id", "/var/old")
    stored.report["added"] = stored.step_ids = ["a", "/var/old"]
    stored.save()
    assert api.get(f"versions/{version['id']}/diff/")["added"] == ["a", "/var/old"]
    assert "/var/old" in signed_in().get(f"/workflows/versions/{version['id']}/").text
    assert recorded(api, chain("a"))["report"]["removed"] == ["/var/old"]
