import pytest

from tests.support.reports import both, step
from tests.support.versions import chain, decide, recorded


@pytest.fixture
def versions(api):
    sources = [
        chain("fetch", {"id": "check", "tries": 1}),
        chain("fetch", "audit", {"id": "verify", "renamed_from": "check", "tries": 1}),
        chain("fetch", "audit", {"id": "confirm", "renamed_from": "verify", "tries": 2}),
    ]
    return [recorded(api, source) for source in sources]


def send(api, current, shadow):
    """Each side is its label and then its steps."""
    had, got = (
        {"workflow_version": label, "steps": list(map(step, ids))} for label, *ids in (current.split(), shadow.split())
    )
    api.send(both(shadow=got, **had))


def judged(api):
    run = api.run()
    return run["verdict"], [(found["key"], found["excused_by"]) for found in run["differences"]]


def test_any_two_versions_are_compared_with_the_renames_in_between(api, versions):
    first, _, third = (version["id"] for version in versions)
    forward, backward = (api.get(f"versions/{a}/diff/?against={b}") for a, b in ((third, first), (first, third)))
    assert (forward["added"], forward["renamed"]) == (["audit", "confirm"], [{"from": "check", "to": "confirm"}])
    assert forward["changed_keys"] == {"confirm": ["tries"]}
    assert backward["report"]["renamed"] == [{"from": "confirm", "to": "check"}]
    assert api.get(f"versions/{third}/diff/")["report"] == versions[2]["report"]


def test_an_added_step_is_excused_and_a_rename_pairs_through_several_versions(api, versions):
    send(api, "1 fetch check", "3 fetch audit confirm")
    assert judged(api) == ("excused", [("audit", "version")])


def test_a_step_that_the_shadows_older_version_lacks_stays_a_difference(api, versions):
    send(api, "3 fetch audit confirm", "1 fetch check")
    assert judged(api) == ("mismatch", [("audit", None)])


def test_runs_are_judged_again_when_their_version_is_recorded(api, finish_jobs):
    recorded(api, chain("fetch"))
    send(api, "1 fetch", "2 fetch audit")
    assert judged(api) == ("mismatch", [("audit", None)])
    recorded(api, chain("fetch", "audit"))
    finish_jobs()
    assert judged(api) == ("excused", [("audit", "version")])


@pytest.mark.parametrize(("action", "verdict"), [("approve", "excused"), ("decline", "mismatch")])
def test_a_rewrite_excuses_nothing_unless_it_is_approved(api, finish_jobs, action, verdict):
    recorded(api, chain("a"))
    rewrite = recorded(api, chain("a>b", "c", rewrite=True))
    send(api, "1 a", "2 b c")
    assert judged(api)[0] == "mismatch"
    decide(api, rewrite, action)
    finish_jobs()
    assert judged(api)[0] == verdict
