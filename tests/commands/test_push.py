import json

import pytest

from pilot.config.cli import main
from tests.support.reports import unique
from tests.support.versions import chain


@pytest.fixture(params=["home", "server"])
def push(request, tmp_path, capsys, monkeypatch):
    where = ["--project", unique()]
    if request.param == "server":
        server = request.getfixturevalue("server")
        monkeypatch.setenv("PILOT_TOKEN", server.token("reporter"))
        where += ["--url", server.url]

    def run(source, *words):
        (tmp_path / "flow.json").write_text(source)
        return main(["push", str(tmp_path / "flow.json"), *where, *words]), *capsys.readouterr()

    return run


@pytest.mark.django_db
def test_push_exits_as_diff_does(push, api):
    api.token("reporter")
    assert "recorded as billing version 1, active" in push(chain("a"))[1]
    code, out, _ = push(chain("a"))
    assert (code, "already recorded" in out) == (0, True)
    code, out, _ = push(chain("z"), "--output", "json")
    assert (code, json.loads(out)["verdict"], json.loads(out)["errors"][0]["rule"]) == (
        1,
        "rejected",
        "no_steps_retained",
    )
    code, out, _ = push(chain("a", "a"), "--output", "github")
    assert (code, ",line=1,title=duplicate_step_id::" in out) == (1, True)
    code, out, err = push(chain("z", rewrite=True), "--author", "Reporter-Bot", "--output", "json")
    assert (code, json.loads(out)["author"], "approves" in err) == (0, "reporter-bot", True)
    for source, rule in (("steps: [", "invalid_yaml"), (chain("a", "b", version="1"), "label_taken")):
        code, out, err = push(source)
        assert (code, out, rule in err) == (2, "", True)
