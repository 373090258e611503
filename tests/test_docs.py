"""Holds the manual to the product: its examples run, its lists are whole, and its links lead somewhere."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from django.urls import get_resolver

from pilot.config.cli import COMMANDS
from pilot.config.options import Options
from pilot.cutover.webhook.options import WebhookOptions
from pilot.durable.options import DurableOptions

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def page(name):
    return (ROOT / name).read_text("utf-8")


def blocks(name, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", page(name), re.MULTILINE | re.DOTALL)


def shell(server, script, folder, **more):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = server.env | {"PILOT_URL": server.url, "PATH": path, "no_proxy": "127.0.0.1", **more}
    done = subprocess.run(["bash", "-e", "-c", script], env=environment, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_readmes_curl_line_makes_a_mismatch(server, tmp_path):
    [curl] = [block for block in blocks("README.md", "sh") if block.startswith("curl")]
    shell(server, curl.replace("http://127.0.0.1:8000", server.url), tmp_path, PILOT_TOKEN=server.token("operator"))
    assert server.one("runs/", project_id="mine")["verdict"] == "mismatch"


def test_the_tutorial_leads_to_an_approved_cutover(server, tmp_path):
    steps = blocks("docs/tutorial.md", "sh")
    rule = {"project_id": "accounts", "kind": "tolerance", "field": "fields", "absolute": 0.005, "reason": "rounding"}
    in_the_browser = f"post {server.token('approver')} rules/ '{json.dumps(rule)}' > rule.json\n"
    printed = shell(server, "".join([*steps[:2], in_the_browser, *steps[2:]]), tmp_path)
    assert printed == "".join(blocks("docs/tutorial.md", "text"))
    assert json.loads((tmp_path / "readiness.json").read_text())["compared"] == 301
    proposal = json.loads((tmp_path / "proposal.json").read_text())
    assert server.ok("POST", f"decisions/{proposal['id']}/approve/", {"reason": "agreed"})["state"] == "approved"


def test_the_api_example_gives_its_answers(server, tmp_path):
    token = server.token("operator")
    for script, shown in zip(blocks("docs/api.md", "sh"), blocks("docs/api.md", "json"), strict=True):
        answer = json.loads(shell(server, script, tmp_path, PILOT_TOKEN=token))
        assert answer | json.loads(shown) == answer


def test_the_python_example_runs():
    [example] = blocks("docs/python.md", "python")
    names = {}
    exec(example, names)
    assert names["comparison"].verdict == "mismatch"


def test_every_setting_command_and_route_is_listed():
    variables = [name for group in (Options, WebhookOptions, DurableOptions) for name in group.model_fields]
    assert [name for name in variables if f"`PILOT_{name.upper()}`" not in page("docs/settings.md")] == []
    assert [name for name in COMMANDS if f"`{name}" not in page("docs/commands.md")] == []
    routes = [str(route.pattern) for route in get_resolver().namespace_dict["api"][1].url_patterns]
    assert [route for route in routes if f"{route.replace('<int:pk>', '{id}')}`" not in page("docs/api.md")] == []


@pytest.mark.parametrize("source", PAGES, ids=lambda path: path.name)
def test_links_lead_to_a_file_and_heading_that_exist(source):
    prose = re.sub(r"^```.*?^```$", "", source.read_text("utf-8"), flags=re.MULTILINE | re.DOTALL)
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = source.parent / name if name else source
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.+)$", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
