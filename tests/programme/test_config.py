"""Settings in a file."""

import pytest

from pilot.runs.models import Rule
from tests.cutover.history import WHY
from tests.support.reports import both, unique

FILE = """
[projects.shop]
policy = { max_mismatch_rate = 0.02 }

[projects.shop.automations.billing]
owner = "team-orders"
due = 2030-02-01
status_map = { SUCCESS = "completed" }
rules = [{ kind = "tolerance", field = "fields", key = "cents", absolute = 1, reason = "Rounds once" }]
"""


def apply(api, source, route="config/", **how):
    changes = api.ok("POST", route, {"source": source}, **how)["changes"]
    return [(one["automation_id"], one["text"], one["loosens"]) for one in changes]


def test_the_plan_is_what_applying_then_does_and_marks_the_loosenings(api):
    planned = apply(api, FILE, "config/plan/", role="viewer")
    assert planned == [
        (None, "add the project", False),
        (None, "policy.max_mismatch_rate: 1% → 2%", True),
        ("billing", "add the automation", False),
        ("billing", "owner: none → team-orders", False),
        ("billing", "due: none → 2030-02-01", False),
        ("billing", "status_map: none → SUCCESS = completed", False),
        ("billing", "add the rule “field cents: allow a gap of up to 1”", True),
    ]
    assert api.rows("projects/") == []
    assert (apply(api, FILE), apply(api, FILE)) == (planned, [])
    api.send(both(shadow={"status": "SUCCESS", "fields": {"cents": 11}}, fields={"cents": 10}))
    assert api.run()["verdict"] == "excused"


def test_what_leaves_the_file_is_undone_and_what_it_does_not_name_is_left_alone(api):
    apply(api, FILE + "[projects.shop.automations.other]\ngrace_seconds = 5")
    assert [text for _, text, _ in apply(api, "[projects.shop.automations.billing]")] == [
        "owner: team-orders → none",
        "due: 2030-02-01 → none",
        "status_map: SUCCESS = completed → none, inherited",
        "delete the rule “field cents: allow a gap of up to 1”",
    ]
    assert apply(api, "[projects.shop]\n[projects.shop.automations.billing]") == [
        (None, "policy.max_mismatch_rate: 2% → 1%, inherited", False)
    ]
    assert api.one("automations/", automation_id="other")["grace_seconds"] == 5


def test_an_export_applies_with_no_change_and_no_audit_entry(api):
    name = 'a.b/"ü"'
    api.send(both(project=name, automation=name) + both())
    patch = {"archived": True, "due": "2027-01-31", "status_map": {}, "policy": {"min_clean_runs": 0, "window_days": 7}}
    api.configure(patch | {"varying": ["x"], "sample_rate": 0.5}, project_id=name)
    for rule in (
        {"kind": "equivalent", "field": "fields", "key": "a", "pairs": [[None, 1.5], [True, "x"]]},
        {"kind": "outcome", "pairs": [["failed", "completed"]], "automation_id": name},
    ):
        api.ok("POST", "rules/", rule | WHY | {"project_id": name})
    entries, source = api.rows("audit/"), api.get("config/")["source"]
    assert (apply(api, source), api.rows("audit/")) == ([], entries)
    assert "shop" not in api.get("config/", token=api.token("viewer", name))["source"]


@pytest.mark.parametrize(
    ("line", "key"),
    [
        ("grace_secs = 5", "grace_secs"),
        ("due = 2030-02-01T10:00:00", "due"),
        ('owner = "jane@example.com"', "owner"),
        ('comparison = "rates"', "policy.max_failure_increase"),
        ('rules = [{ kind = "ignore", field = "fields" }]', "rules.0.reason"),
        ('rules = [{ kind = "outcome", pairs = [["ok", "failed"]], reason = "Why" }]', "rules.0.pairs"),
    ],
)
def test_a_refused_file_names_the_key_and_changes_nothing(api, line, key):
    answer = api.post("config/", {"source": f"{FILE}[projects.shop.automations.other]\n{line}"})
    assert answer.json()["errors"][0]["field"] == f"projects.shop.automations.other.{key}"
    assert api.rows("projects/") == [] and "jane" not in answer.text


def with_rules(table, keys):
    rules = ", ".join(f'{{ kind = "ignore", field = "fields", key = "k{key}", reason = "Noise" }}' for key in keys)
    return f"[projects.{table}]\nrules = [{rules}]\n"


@pytest.mark.parametrize("route", ["config/plan/", "config/"])
def test_a_dry_run_refuses_too_many_rules_as_applying_does_and_both_let_a_full_project_move_one(api, route):
    apply(api, with_rules("shop.automations.a", [0]))
    first = Rule.objects.get()
    Rule.objects.bulk_create(
        Rule(project=first.project, definition=first.definition | {"key": f"k{key}"}, reason="Noise")
        for key in range(1, 1000)
    )
    refused = api.post(route, {"source": with_rules("shop.automations.b", [0])})
    [error] = refused.json()["errors"]
    assert (refused.status_code, error["field"], error["rule"]) == (409, "projects.shop", "too_many_rules")
    assert len(apply(api, with_rules("shop", range(1000)) + with_rules("shop.automations.a", []), route)) == 2


def test_a_project_and_its_automation_give_up_rates_together(api):
    by_rates = (
        '[projects.shop]\npolicy.max_failure_increase = 0.05\n[projects.shop.automations.a]\ncomparison = "rates"'
    )
    apply(api, by_rates)
    assert api.post("config/", {"source": "[projects.shop]"}).status_code == 400
    assert len(apply(api, "[projects.shop]\n[projects.shop.automations.a]")) == 2


def test_the_commands_work_against_a_server(server):
    project = unique()
    (server.folder / "pilot.toml").write_text(FILE.replace("shop", project), encoding="utf-16")
    remote = ("--url", server.url)
    token = {"PILOT_TOKEN": server.token("approver")}
    applied = server.command("config", "apply", "pilot.toml", *remote, **token)
    assert "1% → 2%  [loosening]" in applied.stdout and "Made 7 changes, with 2 loosenings." in applied.stdout
    assert 'owner = "team-orders"' in server.command("config", "export", project, *remote, **token).stdout
    report = server.command("status", project, "--output", "markdown", *remote, **token).stdout
    assert f"| {project} / billing | not started | team-orders | 2030-02-01 | - | Send reports" in report


@pytest.mark.parametrize(
    "source",
    [
        "projects.shop.automations.other.grace_seconds = 5",
        "[projects]\nshop.automations.other = { grace_seconds = 5 }",
        "projects = { shop = { automations = { other = { grace_seconds = 5 } } } }",
    ],
)
def test_naming_only_an_automation_leaves_its_project_alone_however_it_is_spelled(api, source):
    apply(api, FILE)
    assert {automation for automation, *_ in apply(api, source)} == {"other"}


def test_a_dry_run_makes_no_home_and_prints_under_any_locale(server, tmp_path):
    (tmp_path / "pilot.toml").write_text(FILE)
    nowhere = {"PILOT_HOME": str(tmp_path / "home"), "PILOT_DATABASE_URL": "", "PYTHONIOENCODING": "ascii"}
    planned = server.command("config", "apply", str(tmp_path / "pilot.toml"), "--dry-run", **nowhere)
    assert "Would make 7 changes, with 2 loosenings." in planned.stdout
    assert not (tmp_path / "home").exists()


@pytest.mark.parametrize("name", ["caf\xe9", "caf\xe9\u202e\u200d"])
def test_a_printed_export_names_the_same_things_under_any_locale(server, name):
    project = unique(name)
    server.send(both(project=project))
    how = {"PILOT_TOKEN": server.token("viewer"), "PYTHONIOENCODING": "latin-1"}
    assert apply(server, server.command("config", "export", project, "--url", server.url, **how).stdout) == []
