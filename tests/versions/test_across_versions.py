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


def credit(api):
    rows = api.get(f"workflows/{api.one('workflows/')['id']}/steps/")["results"]
    return {row["step_id"]: row["versions"] for row in rows}


def test_recording_the_old_file_again_undoes_a_rename_and_the_newer_one_makes_it_again(api):
    old, new = chain("load", "charge"), chain("load", "charge>pay")
    reverted = [recorded(api, source) for source in (old, new, old)][-1]
    assert (reverted["report"]["renamed"], reverted["advice"]) == ([{"from": "pay", "to": "charge"}], [])
    assert credit(api) == {"load": ["1", "2", "3"], "charge": ["1", "2", "3"]}
    send(api, "2 load pay", "3 load charge")
    assert judged(api) == ("match", [])
    recorded(api, new)
    assert credit(api)["pay"] == ["1", "2", "3", "4"]


def test_an_old_file_is_accepted_though_its_rename_names_nothing_now(api):
    for source in (chain("load", "charge"), chain("load", "charge>pay"), chain("load", "other")):
        recorded(api, source)
    assert recorded(api, chain("load", "charge>pay"))["report"]["warnings"] == []
    assert credit(api)["pay"] == ["1", "2", "4"]


def rename(api, version, old, new, method="POST", reason="The same step", **how):
    return api.call(method, f"versions/{version['id']}/renames/", {"from": old, "to": new, "reason": reason}, **how)


def test_an_approver_declares_a_rename_afterwards_and_can_withdraw_it(api, finish_jobs):
    _, second, _ = (recorded(api, chain("load", *ids)) for ids in (["charge"], ["pay"], ["pay", "ship"]))
    send(api, "1 load charge", "2 load pay")
    declared = [rename(api, second, "charge", "pay").json() for _ in range(2)][-1]
    finish_jobs()
    assert (declared["report"]["renamed"], declared["report"]["rewired"]) == ([{"from": "charge", "to": "pay"}], [])
    assert [(late["from"], late["declared_by"], late["reason"]) for late in declared["late_renames"]] == [
        ("charge", "approver-bot", "The same step")
    ]
    assert (judged(api)[0], credit(api)["pay"]) == ("match", ["1", "2", "3"])

    assert rename(api, second, "charge", "pay", "DELETE").json()["report"] == second["report"]
    finish_jobs()
    assert (judged(api)[0], credit(api)["pay"]) == ("mismatch", ["2", "3"])
    assert [row["action"] for row in api.rows("audit/")][:2] == ["version.withdraw_rename", "version.rename"]


def test_a_late_rename_is_checked_like_any_other(api):
    first, second = recorded(api, chain("k", "a", "b")), recorded(api, chain("k", "a>x", "y"))
    waiting = recorded(api, chain("z", rewrite=True))
    answers = [
        rename(api, second, "b", "y", role="operator"),
        rename(api, second, "b", "y", reason=" "),
        *(rename(api, second, *pair) for pair in ("ay", "bx", "ky", "bk", "qy", "bq", "kk")),
        rename(api, first, "a", "b"),
        rename(api, waiting, "y", "z"),
        rename(api, second, "a", "x", "DELETE"),
    ]
    assert [answer.status_code for answer in answers] == [403, *[400] * 8, *[409] * 3]


def test_renumbered_steps_get_their_own_credit_back_once_their_renames_are_declared(api, finish_jobs):
    for bodies in ("ab", "nab"):
        version = recorded(api, chain(*({"id": f"s{n}", "run": body} for n, body in enumerate(bodies, 1))))
    send(api, "1 s1 s2", "2 s1 s2 s3")
    for hint in version["report"]["rename_hints"]:
        report = rename(api, version, hint["from"], hint["to"]).json()["report"]
    finish_jobs()
    assert (report["warnings"], credit(api)) == ([], {"s1": ["2"], "s2": ["1", "2"], "s3": ["1", "2"]})
    assert judged(api) == ("excused", [("s1", "version")])
