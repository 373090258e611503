"""The filter by a tag whose key or value holds a colon."""

import re
from html import unescape

import pytest

from tests.support.reports import both


@pytest.fixture
def tagged(api):
    tags = {"in-key": {"a:b": "c"}, "in-value": {"a": "b:c"}, "crossed": {"a": "b:c", "a:b": "cd"}, "plain": {"a": "b"}}
    api.send([one for run in tags for one in both(run, tags=tags[run], workflow_version="1")])


@pytest.mark.parametrize(
    ("query", "runs"),
    [
        ({"tag": "a:b:c"}, {"in-key", "in-value", "crossed"}),
        ({"tag": "a:b = c"}, {"in-key"}),
        ({"tag": "a:b = c", "workflow_version": "1"}, {"in-key"}),
        ({"tag": "a = b:c"}, {"in-value", "crossed"}),
        ({"tag": "a = b"}, {"plain"}),
        ({"tag": "a:b ="}, set()),
    ],
)
def test_a_tag_that_is_spelled_out_finds_only_its_own_runs(api, tagged, query, runs):
    assert {row["run_id"] for row in api.rows("runs/", **query)} == runs


def test_a_runs_tag_links_to_only_the_runs_that_have_it(api, tagged, signed_in):
    page = signed_in("viewer").get(f"/runs/{api.one('runs/', run_id='in-key')['id']}/").text
    [query] = re.findall(r'href="/runs/\?([^"]*tag=[^"]*)"', page)
    assert [row["run_id"] for row in api.get(f"runs/?{unescape(query)}")["results"]] == ["in-key"]


def test_a_tag_that_can_be_stored_can_be_sought(api):
    api.send(both(tags={"password": "rotated"}))
    assert len(api.rows("runs/", tag="password = rotated")) == 1


@pytest.mark.parametrize(
    ("tag", "rule"),
    [("region", "invalid_tag"), ("region:+eu", "invalid_tag"), ("password+%3D+hunter", "secret_assignment")],
)
def test_what_can_be_no_tag_is_refused(api, tag, rule):
    [error] = api.call("GET", f"runs/?tag={tag}").json()["errors"]
    assert (error["field"], error["rule"]) == ("tag", rule)
