"""Runs every example in docs/guides against a real server.

A block with `title="NAME"` is saved as that file. An `sh` block is run, and must print the `text` or `json` block that
follows it, if one does.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from pilot import client
from pilot.formats.reports import OPTION_NAMES
from pilot.formats.reports.keys import SCALAR_KEYS
from pilot.sources.exports import COLUMNS

GUIDES = Path(__file__).parents[1] / "docs" / "guides"
BLOCK = re.compile(r'^```(\w*)(?: title="(.+?)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
# A guide with only a file of sources needs an engine, and tests/engines checks it.
WITH_EXAMPLES = [guide.name for guide in sorted(GUIDES.glob("*.md")) if "```sh" in guide.read_text("utf-8")]


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_a_guides_examples_print_what_it_says(name, server, tmp_path):
    environment = server.env | {
        "PILOT_URL": server.url,
        "PILOT_TOKEN": server.token("operator"),
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PILOT_SPOOL": str(tmp_path / "spool"),
        "no_proxy": "127.0.0.1",
    }
    printed = None
    for language, title, content in BLOCK.findall((GUIDES / name).read_text("utf-8")):
        if title:
            (tmp_path / title).write_text(content, "utf-8")
        elif language == "sh":
            shell = ["bash", "-e", "-o", "pipefail", "-c", content]
            done = subprocess.run(shell, env=environment, cwd=tmp_path, capture_output=True, text=True, timeout=120)
            assert done.returncode == 0, done.stderr
            printed = done.stdout
        elif language == "json":
            assert json.loads(printed) == json.loads(content)
        else:
            assert (language, printed) == ("text", content)
    assert printed is not None


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("client-reference.md", [*client.__all__, *(name for name in vars(client.Client) if name[0] != "_")]),
        ("import-reference.md", [*SCALAR_KEYS, *("--" + name.replace("_", "-") for name in OPTION_NAMES)]),
        ("export.md", COLUMNS),
    ],
)
def test_a_reference_page_names_all_that_is_public(page, names):
    text = (GUIDES / page).read_text("utf-8")
    assert [name for name in names if not re.search(rf"`(?:await )?{name}\b", text)] == []
