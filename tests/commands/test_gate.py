import json

import pytest

from pilot.config.cli import main
from tests.cutover.history import diverge, make_ready
from tests.support.reports import both, unique


@pytest.fixture
def gate(server, monkeypatch, capsys):
    """`pilot gate --url` against the shared server: its exit code, and what it printed."""
    monkeypatch.setenv("PILOT_TOKEN", server.token("viewer"))

    def run(*words):
        return main(["gate", *words, "--url", server.url]), capsys.readouterr()

    return run


def test_the_exit_code_follows_the_verdict_on_a_server_and_in_the_home(server, gate):
    project = unique("a/b?c%&")
    server.send(both(project=project))
    code, printed = gate(project, "billing")
    assert code == 3
    assert "298 more clean runs reach 1%" in printed.out
    lines = printed.out.splitlines()
    assert lines[0].endswith("/ billing (shadow): insufficient evidence")
    assert lines[2].startswith("Next: Send something of each run's output in fields")
    assert {"Do they agree?", "Is this the whole picture?", "Is it recent?"} < set(lines)
    assert "an input that must fail" in printed.out  # every unmet check has its way through
    make_ready(server, project)
    assert gate(project, "billing")[0] == 0
    diverge(server, project=project)
    code, printed = gate(project, "billing", "--output", "json")
    local = server.command("gate", project, "billing", "--output", "json")
    assert (code, local.returncode) == (1, 1)
    assert json.loads(printed.out)["unmet"] == json.loads(local.stdout)["unmet"] == ["agreement", "divergences"]


def test_whatever_cannot_be_evaluated_exits_2_and_prints_no_verdict(server, gate, monkeypatch):
    project = unique()
    make_ready(server, project)
    outcomes = [gate(project, "unheard-of"), gate(project, ""), gate("", "billing")]
    for token in (server.token("reporter"), "not-a-token", ""):
        monkeypatch.setenv("PILOT_TOKEN", token)
        outcomes.append(gate(project, "billing"))
    assert [(code, printed.out) for code, printed in outcomes] == [(2, "")] * 6
    assert "unknown_automation" in outcomes[0][1].err
