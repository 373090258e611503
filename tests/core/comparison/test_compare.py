from datetime import UTC, datetime, timedelta

import pytest

from pilot.core import ComparisonRule, ComparisonSettings, Observation, RefusedError, compare_observations
from pilot.core.comparison.differences import Difference
from pilot.core.comparison.judge import Judge, cause_of
from tests.support.reports import observed, step

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)


def judged(current, shadow, *rules, after=3600, **settings):
    sides = [
        None if keys is None else Observation.model_validate(observed(side, observed_at=NOON) | keys)
        for side, keys in (("current", current), ("shadow", shadow))
    ]
    return compare_observations(
        *sides,
        settings=ComparisonSettings(**settings),
        rules=[ComparisonRule(**rule) for rule in rules],
        now=NOON + timedelta(seconds=after),
    )


RUNNING = {"status": "running"}


@pytest.mark.parametrize(
    ("current", "shadow", "within_grace", "after_grace"),
    [
        ({}, {}, "match", "match"),
        ({}, {"status": "failed"}, "mismatch", "mismatch"),
        ({}, None, "pending", "missing_shadow"),
        (None, {}, "pending", "missing_current"),
        ({}, RUNNING, "pending", "mismatch"),
        (RUNNING, {}, "pending", "mismatch"),
        (RUNNING, RUNNING, "pending", "pending"),
        (RUNNING, None, "pending", "pending"),
        (None, None, "pending", "pending"),
    ],
)
def test_the_verdict_follows_from_finality_and_the_grace(current, shadow, within_grace, after_grace):
    assert [judged(current, shadow, after=after).verdict for after in (899, 900)] == [within_grace, after_grace]


@pytest.mark.parametrize(
    ("had", "got", "is_same"),
    [
        (None, "", True),
        (0, None, False),
        (False, "", False),
        (5, 5.0, True),
        (5, "5.00", True),
        (0.1, "1e-1", True),
        (-0.5, "-.5", True),
        (7, "007", False),
        (5, " 5", False),
        ("5", "5.0", False),
        ("a", "A", False),
        (True, "TRUE", True),
        (True, 1, False),
        (False, 0, False),
        (2**53 + 1, float(2**53), False),
        (1, "1e99999999999999999999", False),
    ],
)
def test_field_values_compare_exactly(had, got, is_same):
    for left, right in ((had, got), (got, had)):
        assert judged({"fields": {"x": left}}, {"fields": {"x": right}}).verdict == ("match" if is_same else "mismatch")


def test_ref_lists_ignore_order_and_count_repeats():
    assert judged({"claim_refs": ["x", "y"]}, {"claim_refs": ["y", "x"]}).verdict == "match"
    assert judged({"claim_refs": ["x"]}, {"claim_refs": ["x", "x"]}).verdict == "mismatch"


@pytest.mark.parametrize(
    ("shadow_steps", "differing"),
    [
        ([step("b"), step("a")], []),
        ([step("a", "failed", failure_category="timeout"), step("a"), step("b", duration_ms=9)], []),
        ([step("a"), step("b"), step("b")], ["b"]),
        ([step("a"), step("b"), step("b", "failed")], ["b"]),
        ([step("a"), step("B")], ["b", "B"]),
        ([], []),
    ],
)
def test_steps_compare_by_id_on_their_last_result_and_ok_count(shadow_steps, differing):
    found = judged({"steps": [step("a"), step("b")]}, {"steps": shadow_steps}).differences
    assert [difference.key for difference in found] == differing


def test_statuses_are_translated_and_ignore_case():
    assert judged({}, {"status": "Ok!"}, status_map={"OK!": "COMPLETED"}).verdict == "match"
    assert judged({}, {"status": "WAITING"}, after=1, in_flight_statuses=["Waiting"]).verdict == "pending"


def test_a_run_with_nothing_but_a_status_is_marked():
    assert judged({"fields": {"x": ""}, "steps": [step("a")]}, {}).status_only
    assert not judged({"fields": {"x": 0}}, {"fields": {"x": 0}}).status_only


def equivalent(field, *pairs):
    return {"kind": "equivalent", "field": field, "pairs": pairs}


def number(value):
    return {"fields": {"n": value}}


@pytest.mark.parametrize(
    ("rule", "current", "excused", "not_excused"),
    [
        ({"kind": "ignore", "field": "fields", "key": "n"}, {}, number(1), {"fields": {"m": 1}}),
        (equivalent("status", ("Completed", "DONE")), {}, {"status": "done"}, {"status": "failed"}),
        (equivalent("fields", (1, "one")), number("1"), number("one"), number("two")),
        ({"kind": "tolerance", "field": "fields", "absolute": 0.1}, number(0.3), number("0.4"), number(0.41)),
        ({"kind": "tolerance", "field": "fields", "relative": 0.1}, number(-200), number(-220), number(-221)),
        ({"kind": "tolerance", "field": "fields", "absolute": 5}, number(1), number(2), number(None)),
        (
            equivalent("claim_refs", ("old", "new")),
            {"claim_refs": ["old"]},
            {"claim_refs": ["new"]},
            {"claim_refs": ["new", "new"]},
        ),
        (
            equivalent("steps", ("ok", "skipped")),
            {"steps": [step("a")]},
            {"steps": [step("a", "skipped")]},
            {"steps": [step("a"), step("a", "skipped")]},
        ),
    ],
)
def test_a_rule_excuses_what_it_names_and_never_makes_a_match(rule, current, excused, not_excused):
    assert judged(current, excused, rule).verdict == "excused"
    assert judged(current, not_excused, rule).verdict == "mismatch"


def test_no_rule_excuses_a_side_that_hangs():
    assert judged({}, RUNNING, equivalent("status", ("completed", "running"))).verdict == "mismatch"


@pytest.mark.parametrize(
    "rule",
    [
        {"kind": "ignore", "field": "status"},
        {"kind": "ignore", "field": "claim_refs", "key": "x"},
        {"kind": "equivalent", "field": "status"},
        {"kind": "tolerance", "field": "fields"},
        {"kind": "tolerance", "field": "steps", "absolute": 1},
        {"kind": "ignore", "field": "fields", "relative": 1},
    ],
)
def test_a_rule_must_fit_its_kind(rule):
    with pytest.raises(RefusedError):
        ComparisonRule(**rule)


def test_a_cause_ignores_order_excused_parts_and_all_values_but_statuses():
    a, b = Difference("steps", "a", None, {}), Difference("fields", "b", 1, 2)
    excused = Difference("attempt_count", None, 1, 2, "rule", 1)
    assert cause_of([a, b])[0] == cause_of([b._replace(shadow=3), excused, a])[0]
    assert cause_of([Difference("status", None, "x", "y")])[0] != cause_of([Difference("status", None, "x", "z")])[0]


def test_a_hyphen_and_an_underscore_are_alike_in_a_status():
    assert judged({"status": "Timed-Out"}, {"status": "timed_out"}).verdict == "match"
    assert judged({"status": "up-for-retry"}, {"status": "up-for-retry"}).verdict == "pending"
    assert judged({"status": "ended-ok"}, {}, status_map={"Ended OK": "completed"}).verdict == "match"


@pytest.mark.parametrize("order", [1, -1])
def test_a_stored_map_that_tells_a_hyphen_from_an_underscore_still_does(order):
    status_map = dict([("All-Done", "completed"), ("all_done", "failed")][::order])
    judge = Judge(ComparisonSettings.from_stored({"status_map": status_map}))
    assert [judge.translated(status) for status in ("all-done", "ALL_DONE")] == ["completed", "failed"]


def fanned_out(*results):
    """Each result is an item and its status, as in `eu:ok`."""
    return {"steps": [step("send", result.split(":")[1], item=result.split(":")[0]) for result in results]}


@pytest.mark.parametrize(
    ("current", "shadow", "verdict"),
    [
        (("eu:ok", "us:failed"), ("1:failed", "2:ok"), "match"),
        (("eu:ok", "us:ok"), ("eu:failed", "us:ok", "eu:ok"), "match"),
        ((":ok",), ("eu:ok",), "match"),
        (("us:ok",), ("eu:failed", "us:ok"), "mismatch"),
        (("eu:ok", "us:ok"), ("eu:ok", "eu:ok"), "mismatch"),
        (("eu:ok", "us:failed"), ("eu:ok", "us:failed", "uk:failed"), "mismatch"),
    ],
    ids=["names and order", "a retry", "no item is one", "a failed sibling", "one item twice", "one more failure"],
)
def test_a_step_with_items_is_compared_by_how_many_ended_in_each_status(current, shadow, verdict):
    assert judged(fanned_out(*current), fanned_out(*shadow)).verdict == verdict
