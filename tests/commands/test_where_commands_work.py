"""A command works on the server or the home that was meant, and shows what it finds there as it is."""

import json

import pytest

from tests.support.reports import ago, both, observed, unique


def test_pilot_url_stands_in_for_the_flag_and_no_home_is_made(server, tmp_path):
    project, home, runs, flow = unique(), tmp_path / "home", tmp_path / "runs.csv", tmp_path / "flow.json"
    runs.write_text("run_id,status\nr,ok\n")
    flow.write_text(json.dumps({"workflow": "billing", "steps": [{"id": "load"}]}))
    env = {"PILOT_URL": server.url, "PILOT_TOKEN": server.token("operator"), "PILOT_HOME": str(home)}
    codes = [
        server.command(*words, **env, PILOT_DATABASE_URL="").returncode
        for words in (
            ["import", runs, "--side", "current", "--project", project, "--automation", "billing"],
            ["push", flow, "--project", project],
            ["gate", project, "billing"],
        )
    ]
    assert codes[:2] == [0, 0]
    assert codes[2] in (1, 3)
    assert [len(server.rows(route, project_id=project)) for route in ("runs/", "workflows/")] == [1, 1]
    assert not home.exists()


@pytest.mark.parametrize("command", ["audit verify", "gate shop billing", "prune --dry-run", "gaet"])
def test_a_command_that_only_checks_refuses_a_mistyped_home_and_makes_none(blank_site, command):
    done = blank_site.command(*command.split())
    assert (done.returncode, done.stdout) == (2, "")
    assert ("no such command" if command == "gaet" else "holds no data") in done.stderr
    assert not blank_site.home.exists()


def test_a_dry_run_gives_the_answer_of_the_import(server, blank_site, tmp_path):
    project, file = unique(), tmp_path / "runs.csv"
    server.send(observed("current", project=project))
    server.ok(
        "PATCH", f"projects/{server.one('projects/', project_id=project)['id']}/", {"failure_categories": ["own"]}
    )
    rows = [f"a,failed,own,{ago(days=1)}", "b,failed,other,", f"c,ok,,{ago(days=-3)}", "d,ok,,1970-01-01T00:00:00Z"]
    file.write_text("\n".join(["run_id,status,failure_category,observed_at", *rows]))
    words = ["import", file, "--side", "shadow", "--project", project, "--automation", "billing", "--output", "json"]

    def rejected(site, *more):
        done = site.command(*words, *more, PILOT_TOKEN=server.token("reporter"))
        return [(error["line"], error["rule"]) for error in json.loads(done.stdout)["errors"]]

    expected = [(3, "unknown_failure_category"), (4, "in_the_future"), (5, "time_out_of_range")]
    assert rejected(server, "--dry-run") == rejected(server, "--dry-run", "--url", server.url) == expected
    assert (len(server.rows("runs/", project_id=project)), server.rows("imports/", project_id=project)) == (1, [])
    assert rejected(server) == expected
    assert rejected(blank_site, "--dry-run") == [(2, "unknown_failure_category"), *expected]
    assert not blank_site.home.exists()


def test_a_name_that_reverses_text_is_spelled_out_in_the_terminal_and_in_csv(server):
    project = unique("shop\u202e")
    server.send(both(project=project))
    printed = server.command("gate", project, "billing").stdout
    exported = server.call("GET", f"runs/export/?format=csv&project_id={project}").text
    for text in (printed, exported):
        assert project.replace("\u202e", "[U+202E]") in text
        assert "\u202e" not in text
    assert json.loads(server.command("gate", project, "billing", "--output", "json").stdout)["project_id"] == project


def test_a_name_is_printed_as_utf_8_under_any_locale(server):
    project = unique("caf\xe9")
    server.send(both(project=project))
    done = server.command("gate", project, "billing", PYTHONIOENCODING="ascii")
    assert project in done.stdout
    assert done.returncode == server.command("gate", project, "billing").returncode
