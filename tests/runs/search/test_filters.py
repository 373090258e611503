import pytest

from pilot.runs.search import selectors as filters
from tests.support.reports import both, observed, step


def day(number):
    return f"2026-06-{number:02}T12:00:00Z"


@pytest.fixture
def listed(api):
    ok, broken = [step("load"), step('say "hi"')], [step("load", "failed"), step('say "hi"', "failed")]
    api.send(
        [
            *both("inv-1", observed_at=day(1), workflow_version="1", steps=ok, input_ref="jira:OPS-1"),
            *both(
                "inv-2", {"workflow_version": "2", "steps": broken}, observed_at=day(2), workflow_version="1", steps=ok
            ),
            *both("INV-3", observed_at=day(3), status="failed", workflow="other"),
            observed("current", "inv%4", automation="mail", observed_at=day(4)),
            observed("shadow", "inv-1", project="bank", observed_at=day(5)),
        ]
    )
    return lambda **query: [row["run_id"] for row in api.rows("runs/", page_size=2, **query)]


def test_each_filter_finds_its_runs_newest_first(listed):
    for query, wanted in [
        ({}, ["inv-1", "inv%4", "INV-3", "inv-2", "inv-1"]),
        ({"project_id": "shop", "automation_id": "billing"}, ["INV-3", "inv-2", "inv-1"]),
        ({"project_id": "nowhere"}, []),
        ({"run_id": "inv-1", "verdict": "match"}, ["inv-1"]),
        ({"verdict": ["mismatch", "missing_shadow"]}, ["inv%4", "inv-2"]),
        ({"verdict": "mismatch,missing_shadow", "automation_id": "mail"}, ["inv%4"]),
        ({"q": "inv-"}, ["inv-1", "inv-2", "inv-1"]),
        ({"q": "inv%"}, ["inv%4"]),
        ({"q": "jira:OPS-1"}, ["inv-1"]),
        ({"since": "2026-06-02", "until": "2026-06-04T14:00:00+02:00"}, ["INV-3", "inv-2"]),
        ({"flag": "current_failed"}, ["INV-3"]),
        ({"flag": "current_failed", "since": "2026-06-04"}, []),
        ({"workflow": "other"}, ["INV-3"]),
        ({"workflow_version": "1"}, ["inv-2", "inv-1"]),
        ({"workflow_version": "1", "side": "shadow"}, ["inv-1"]),
        ({"step": 'say "hi"'}, ["inv-2", "inv-1"]),
        ({"step": "Load"}, []),
        ({"step": "load", "step_status": "ok", "side": "shadow"}, ["inv-1"]),
        ({"step": 'say "hi"', "step_status": "failed"}, ["inv-2"]),
        ({"step": 'say "hi"', "step_status": "first_failure"}, []),
        ({"step": "load", "step_status": "failed", "flag": "current_failed"}, []),
    ]:
        assert listed(**query) == wanted, query


def test_a_common_prefix_finds_the_same_runs_as_a_rare_one(listed, monkeypatch):
    rare = listed(q="inv")
    monkeypatch.setattr(filters, "_FEW_MATCHES", 2)
    assert listed(q="inv") == rare == ["inv-1", "inv%4", "inv-2", "inv-1"]


def test_paging_goes_both_ways_through_runs_of_one_instant_while_new_ones_arrive(api):
    api.send([observed("current", str(n), observed_at=day(1)) for n in range(5)])
    first = api.get("runs/?page_size=2")
    api.send(observed("current", "newer"))
    second = api.get(first["next"])
    third = api.get(second["next"])
    assert len({row["id"] for page in (first, second, third) for row in page["results"]}) == 5
    assert (first["previous"], third["next"]) == (None, None)
    assert api.get(second["previous"])["results"] == first["results"]


@pytest.mark.parametrize(
    "query",
    ["verdict=marker", "cursor=marker", "page_size=0", "since=marker", "divergence=marker", "q=/srv/marker", "q=%00"],
)
def test_a_bad_filter_is_refused_and_not_repeated(api, signed_in, query):
    for answer in (api.call("GET", f"runs/?{query}"), signed_in().get(f"/runs/?{query}")):
        assert answer.status_code == 400
        assert b"marker" not in answer.content
