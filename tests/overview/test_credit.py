import itertools
import re
from html import unescape
from urllib.parse import parse_qsl

import pytest
from django.urls import reverse

from pilot.overview.selectors.credit import history_cut_off
from pilot.versions.models import Version
from tests.support.reports import ago, observed, step
from tests.support.versions import chain, decide, recorded

_runs = itertools.count()


def ran(api, label, *results, side="current", times=1, **keys):
    """A result is `id` or `id=status`."""
    steps = [step(*result.split("=")) for result in results]
    api.send([observed(side, f"run-{next(_runs)}", workflow_version=label, steps=steps, **keys) for _ in range(times)])


def answer(api, side="current"):
    return api.get(f"workflows/{api.one('workflows/')['id']}/steps/?side={side}")


def credit(api, *figures, side="current"):
    return {row["step_id"]: tuple(row[figure] for figure in figures) for row in answer(api, side)["results"]}


def test_a_steps_last_results_are_counted_under_its_newest_id(api):
    for source in (chain("9", "check"), chain("9", "10", "check>verify"), chain("9", "verify>confirm")):
        recorded(api, source)
    ran(api, "1", "9=failed", "9", "check=failed")
    ran(api, "2", "9", "10=failed", "verify=failed")
    ran(api, "3", "9=blocked", "confirm=skipped")
    assert list(credit(api, "versions", "runs", "ok", "blocked", "failed", "skipped", "first_failures").items()) == [
        ("9", (["1", "2", "3"], 3, 2, 1, 0, 0, 0)),
        ("confirm", (["1", "2", "3"], 3, 0, 0, 2, 1, 1)),
        ("10", (["2"], 1, 0, 0, 1, 0, 1)),
    ]
    (by_version,) = credit(api, "by_version")["confirm"]
    assert [(label, cell["step_id"], cell["failed"]) for label, cell in by_version.items()] == [
        *(("1", "check", 1), ("2", "verify", 1), ("3", "confirm", 0))
    ]


def test_a_rewrite_that_is_declined_and_sent_again_with_its_rename_has_one_row(api):
    recorded(api, chain("old"))
    decide(api, recorded(api, chain("new", rewrite=True)), "decline", role="approver")
    decide(api, recorded(api, chain("old>new", rewrite=True)), role="approver")
    for label, step_id in (("1", "old"), ("2", "new"), ("3", "new")):
        ran(api, label, step_id)
    rows = [(row["step_id"], row["versions"], row["runs"]) for row in answer(api)["results"]]
    assert rows == [("new", ["1", "2", "3"], 3)]


def test_sides_projects_and_workflows_are_apart_and_automations_are_pooled(api):
    recorded(api, chain("a"))
    ran(api, "1", "a")
    ran(api, "1", "a", automation="nightly", workflow="billing")
    ran(api, "1", "a=failed", side="shadow")
    ran(api, "1", "a", project="other")
    ran(api, "1", "a", workflow="other")
    assert (credit(api, "ok", "failed"), credit(api, "ok", "failed", side="shadow")) == ({"a": (2, 0)}, {"a": (0, 1)})


def test_a_later_observation_replaces_an_earlier_one(api):
    recorded(api, chain("a"))
    for hours, status in ((2, "failed"), (1, "ok")):
        api.send([observed("current", workflow_version="1", steps=[step("a", status)], observed_at=ago(hours=hours))])
    assert credit(api, "runs", "failed") == {"a": (1, 0)}


def test_runs_that_come_before_their_version_are_credited_once_it_is_recorded(api):
    recorded(api, chain("a", "b"))
    ran(api, "2", "a", "c", times=3)
    assert (answer(api)["unrecorded_versions"], credit(api, "runs")) == ({"2": 3}, {"a": (0,), "b": (0,)})
    recorded(api, chain("a", "b>c"))
    assert (answer(api)["unrecorded_versions"], credit(api, "runs")) == ({}, {"a": (3,), "c": (3,)})


def test_a_run_with_no_label_is_credited_by_id_unless_two_steps_have_had_it(api):
    for source in (chain("k", "a", "x"), chain("k", "a>b", "x>y"), chain("k", "a", "b", "y")):
        recorded(api, source)
    ran(api, "", "k", "a", "x")
    assert credit(api, "runs") == {"k": (1,), "a": (0,), "b": (0,), "y": (1,)}


def test_percentiles_span_versions_within_two_percent(api):
    recorded(api, chain("a")), recorded(api, chain("a", "b"))
    api.send(
        [
            observed("current", f"r{n}", workflow_version=str(1 + n % 2), steps=[step("a", duration_ms=n)])
            for n in range(1, 101)
        ]
    )
    assert credit(api, "p50_ms", "p95_ms")["a"] == pytest.approx((50, 95), rel=0.02)


def test_only_a_rise_beyond_chance_is_flagged_against_the_last_version_that_ran(api):
    for source in (chain("a", "b"), chain("a", "b", "idle"), chain("a", "b>c")):
        recorded(api, source)
    ran(api, "1", "a", "b", times=40)
    ran(api, "3", "a", "c", times=30)
    ran(api, "3", "a", "c=failed", times=9)
    ran(api, "3", "a=failed", "c=failed")
    rows = credit(api, "by_version")
    assert [rows[step_id][0]["3"]["rose_since"] for step_id in "ac"] == [None, "1"]


def test_a_rewrite_carries_history_only_once_it_is_approved(api):
    recorded(api, chain("a", "b"))
    rewrite = recorded(api, chain("a>x", rewrite=True))
    ran(api, "1", "a", "b")
    assert credit(api, "runs") == {"a": (1,), "b": (1,)}
    ran(api, "2", "x")
    assert credit(api, "runs") == {"a": (1,), "b": (1,), "x": (1,)}
    decide(api, rewrite)
    assert credit(api, "runs") == {"x": (2,), "b": (1,)}


def test_the_history_that_a_rewrite_cuts_off_leaves_out_declared_renames(api):
    recorded(api, chain("a", "old")), recorded(api, chain("a", "old>b", "c"))
    rewrite = recorded(api, chain("a>x", rewrite=True))
    ran(api, "1", "a", "old", times=2)
    ran(api, "2", "a", "b", "c", times=3)
    ran(api, "2", "a", "b", side="shadow")
    assert history_cut_off(Version.objects.get(pk=rewrite["id"])) == ([("b", 5, 1), ("c", 3, 0)], 5, 1)


def test_a_step_that_got_worse_is_named_with_both_sides_and_its_figures_list_their_runs(api, signed_in):
    recorded(api, chain("a", "b")), recorded(api, chain("a", "b>c"))
    for side in ("current", "shadow"):
        ran(api, "1", "a", "b", side=side, times=20)
    ran(api, "2", "a", "c", times=20)
    ran(api, "2", "a=blocked", "c=failed", "c", side="shadow", times=12)
    ran(api, "2", "a=skipped", "c=failed", "c=failed", side="shadow")
    assert credit(api, "retried", "worse") == {"a": (0, []), "c": (0, [])}
    assert credit(api, "retried", "worse", "worse_than", side="shadow") == {
        "a": (0, ["blocked"], {"blocked": "1"}),
        "c": (12, ["retried"], {"retried": "1"}),
    }
    assert len(api.rows("runs/", step="c", step_status="ok", side="shadow")) == 12
    page = signed_in("viewer").get(reverse("step-credit", args=[api.one("workflows/")["id"]])).text
    assert "is retried more often on the shadow side: 92.3% in version 2, against 0%" in page
    links = re.findall(r'href="/runs/\?([^"]*)">(\d+) ([a-z]+)', page)
    assert {words for *_, words in links} == {"runs", "first", "retried", "blocked", "skipped"}
    assert {dict(parse_qsl(unescape(query)))["side"] for query, *_ in links} == {"current", "shadow"}
    for query, count, _ in links:
        assert len(api.rows("runs/", **dict(parse_qsl(unescape(query))))) == int(count), query
