import itertools

import pytest

from pilot.core.comparison.anomalies import EventSummary, examine


def at(second, boundary, claim="one", attempt=1, runner=""):
    event = {"boundary": f"runner_{boundary}", "attempt_count": attempt, "claim_id": claim, "runner_id": runner}
    return EventSummary.of(event, second)


def uncounted(*passages):
    return [at(second, boundary, claim, 0) for second, (boundary, claim) in enumerate(map(str.split, passages), 1)]


@pytest.mark.parametrize(
    ("passages", "kinds"),
    [
        ([at(1, "claimed"), at(2, "execute_started"), at(3, "reported")], []),
        ([at(1, "claimed"), at(1, "execute_started"), at(1, "reported", claim="")], []),
        ([at(1, "claimed"), at(2, "reported"), at(3, "claimed", "two", 2), at(4, "reported", "two", 2)], []),
        ([at(1, "claimed"), at(2, "execute_started"), at(3, "claimed", "two"), at(4, "reported")], ["double_claim"]),
        ([at(2, "claimed"), at(1, "execute_started"), at(3, "reported")], ["out_of_order"]),
        ([at(1, "claimed"), at(2, "reported"), at(3, "reported", attempt=2)], ["unclaimed_report"]),
        ([at(1, "claimed", "", runner="a"), at(2, "claimed", "", runner="b")], ["double_claim"]),
        ([at(1, "claimed", "", 0, "a"), at(2, "claimed", "", 0, "b")], ["double_claim"]),
        ([at(1, "claimed", "", runner="a"), at(2, "claimed", "", runner="a"), at(3, "reported", "", runner="b")], []),
        (uncounted("claimed a", "reported a", "claimed b", "execute_started b"), []),
        (uncounted("claimed a", "execute_started a", "claim_started b", "claimed b", "reported b"), []),
        (uncounted("claimed a", "claimed b", "reported b", "reported a"), ["double_claim"]),
    ],
)
def test_anomalies_do_not_depend_on_arrival_order(passages, kinds):
    for order in itertools.permutations(passages):
        assert [anomaly.kind for anomaly in examine(order).anomalies] == kinds


def test_a_claim_is_open_until_it_or_a_later_attempt_is_reported():
    crashed = [at(5, "claimed"), at(9, "claimed", "two", 2)]
    assert examine(crashed).open_claims == {("current", 1): 5, ("current", 2): 9}
    assert examine([*crashed, at(11, "reported", "two", 2)]).open_claims == {}
    assert examine([*crashed, at(11, "reported")]).open_claims == {("current", 2): 9}
    assert examine(uncounted("claimed a", "reported a", "claimed b")).open_claims == {("current", 0): 3}
