"""Users' text has every character that means something to HTML, SVG, a spreadsheet or Markdown."""

import csv
import io
import json
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt

from pilot.config.cli import main
from pilot.cutover.readiness.services import refresh_all
from pilot.cutover.webhook.events import find_events
from pilot.cutover.webhook.message import compose
from tests.whole.routes import readable
from tests.whole.world import World

HOSTILE = "=1+\"'><x-mark>&lt;{{7}}`|*[a](b)"


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.names, self.texts = set(), []
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.names |= {tag, *(name for name, _ in attributes)}

    def handle_data(self, data):
        self.texts.append(data)


@pytest.fixture
def world(api):
    world = World(api, HOSTILE)
    refresh_all()
    return world


def test_on_every_page_and_in_every_drawing_it_is_shown_as_typed(world, signed_in):
    client, showing = signed_in("admin", name=world.ref("user")), set()
    for route, addresses in readable(world):
        for address in addresses if not route.is_api else ():
            answer = client.get(address)
            if "html" not in answer.headers["Content-Type"]:
                continue
            page = Page(answer.text)
            assert not [name for name in page.names if "mark" in name and "x-" in name], address
            assert not [name for name in page.names if name.startswith("on")], address
            text = "".join(page.texts)
            assert "&#x27;" not in text and "&quot;" not in text, f"{address} escapes twice"
            if world.project in text:
                showing.add(route.pattern)
    assert {"", "runs/<int:pk>/", "workflows/versions/<int:pk>/", "decisions/<int:pk>/evidence.html"} <= showing


@pytest.mark.parametrize("separator", ",;")
def test_no_cell_of_an_export_is_a_formula(world, signed_in, separator):
    exported = signed_in("viewer").get("/runs/export/").getvalue().decode("utf-8-sig")
    cells = [cell for row in csv.reader(io.StringIO(exported), delimiter=separator) for cell in row]
    assert any("x-mark" in cell for cell in cells)
    assert not [cell for cell in cells if cell.lstrip(' "').startswith(("=", "+", "-", "@"))]


def test_the_webhooks_text_holds_it_only_within_code_spans(world):
    text = json.loads(compose(find_events()))["text"]
    assert "x-mark" in text and "<" not in text
    assert not [outside for line in text.splitlines() for outside in line.split("`")[::2] if "x-mark" in outside]


def test_a_markdown_report_holds_it_only_as_code(tmp_path, capsys):
    for name, ids in (("parent", ["kept"]), ("child", ["kept", HOSTILE])):
        (tmp_path / f"{name}.json").write_text(json.dumps({"steps": [{"id": each} for each in ids]}))
    assert main(["diff", str(tmp_path / "parent.json"), str(tmp_path / "child.json"), "--output", "markdown"]) == 0
    page = Page(MarkdownIt("commonmark").enable("table").render(capsys.readouterr().out))
    assert HOSTILE in page.texts
    assert not page.names & {"x-mark", "a", "em"}
