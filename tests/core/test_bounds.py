from fractions import Fraction
from math import comb

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pilot.core.bounds import lower_bound, runs_to_reach, upper_bound


@pytest.mark.parametrize(
    ("count", "runs", "lower", "upper"),
    [(20, 100, 0.1366613252458672, 0.2772002496709138), (0, 10, 0, 0.2588656), (10, 10, 0.7411344, 1)],
)
def test_the_bounds_are_the_published_ones(count, runs, lower, upper):
    """One-sided limits from R 3.6.2's binom.test, as published in SciPy's test_morestats.py."""
    assert (lower_bound(count, runs), upper_bound(count, runs)) == pytest.approx((lower, upper), abs=5e-8)


@pytest.mark.parametrize(
    ("count", "upper"),
    [(0, 2.99572778635e-6), (10, 1.69621601883e-5), (10_000, 0.0101652139821), (500_000, 0.500822926051)],
)
def test_a_million_runs_lose_no_accuracy(count, upper):
    """From SciPy 1.17.1: beta.ppf(0.95, count + 1, runs - count)."""
    assert upper_bound(count, 1_000_000) == pytest.approx(upper, rel=1e-8)


@settings(max_examples=40)
@given(st.integers(1, 60).flatmap(lambda runs: st.tuples(st.integers(0, runs - 1), st.just(runs))))
def test_at_the_upper_bound_so_few_have_a_chance_of_five_percent(case):
    count, runs = case
    rate = Fraction(upper_bound(count, runs))
    chance = sum(comb(runs, k) * rate**k * (1 - rate) ** (runs - k) for k in range(count + 1))
    assert float(chance) == pytest.approx(0.05, rel=1e-7)


@given(st.integers(0, 3000), st.floats(1e-4, 0.999))
def test_the_runs_to_reach_a_rate_are_enough_and_one_fewer_is_not(count, rate):
    runs = runs_to_reach(count, rate)
    assert upper_bound(count, runs) <= rate * (1 + 1e-9)
    assert upper_bound(count, runs - 1) > rate * (1 - 1e-9)


def test_no_runs_rule_out_no_rate():
    assert (lower_bound(0, 0), upper_bound(0, 0)) == (0, 1)


def test_a_rate_that_no_history_could_show_has_no_number_of_runs():
    assert runs_to_reach(0, 5e-324) is None


def test_more_events_than_runs_is_an_error():
    with pytest.raises(ValueError, match="from 0 to the number of runs"):
        upper_bound(3, 2)
