import itertools

import pytest

from pilot.core.comparison.anomalies import examine


def at(second, boundary, claim="one", attempt=1):
    return (f"runner_{boundary}", attempt, claim, second)


@pytest.mark.parametrize(
    ("passages", "kinds"),
    [
        ([at(1, "claimed"), at(2, "execute_started"), at(3, "reported")], []),
        ([at(1, "claimed"), at(1, "execute_started"), at(1, "reported", claim="")], []),
        ([at(1, "claimed"), at(2, "reported"), at(3, "claimed", "two", 2), at(4, "reported", "two", 2)], []),
        ([at(1, "claimed"), at(2, "execute_started"), at(3, "claimed", "two"), at(4, "reported")], ["double_claim"]),
        ([at(2, "claimed"), at(1, "execute_started"), at(3, "reported")], ["out_of_order"]),
        ([at(1, "claimed"), at(2, "reported"), at(3, "reported", attempt=2)], ["unclaimed_report"]),
    ],
)
def test_anomalies_do_not_depend_on_arrival_order(passages, kinds):
    for order in itertools.permutations(passages):
        assert [anomaly.kind for anomaly in examine(order).anomalies] == kinds


def test_a_claim_is_open_until_its_attempt_is_reported():
    assert examine([at(5, "claimed"), at(9, "claimed", "two", 2), at(11, "reported", "two", 2)]).open_claims == {1: 5}
