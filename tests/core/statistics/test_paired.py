"""The quick form of `benchmarks/rates.py`, and the shape of the bounds."""

from random import Random

import pytest

from benchmarks.rates import named_after, passes_after, share_of
from pilot.core.statistics.paired import Paired
from pilot.core.statistics.shifts import has_moved, mean_and_error


def test_a_port_that_is_worse_by_the_margin_seldom_passes_however_often_the_gate_is_read():
    assert share_of(100, lambda seed: passes_after(seed, 0.1, 0.15, 0.05, 5000)) <= 0.05


def test_an_honest_port_passes_within_2000_pairs():
    assert share_of(100, lambda seed: passes_after(seed, 0.1, 0.1, 0.05, 2000)) >= 0.9


def test_a_worse_step_is_named_within_1000_pairs_and_an_equal_one_is_not():
    assert share_of(50, lambda seed: named_after(seed, 0.03, 0.09, 1000)) >= 0.9
    assert share_of(50, lambda seed: named_after(seed, 0.09, 0.09, 1000)) <= 0.02


@pytest.mark.parametrize("counts", [(0, 0, 0), (1, 0, 1), (1, 1, 0), (40, 0, 40), (600, 49, 98), (10**7, 10**5, 10**5)])
def test_the_bounds_hold_the_difference_and_agree_with_the_test(counts):
    paired = Paired(*counts)
    assert -1 <= paired.lower <= paired.difference <= paired.upper <= 1
    assert paired.upper == 1 or (paired.is_below(paired.upper) and not paired.is_below(paired.upper - 1e-6))


def test_the_pairs_needed_are_the_fewest_that_pass_at_the_same_rates():
    needed = Paired(100, 9, 9).pairs_needed(0.05)
    assert [Paired(n, 0.09 * n, 0.09 * n).is_below(0.05) for n in (99 + needed, 100 + needed)] == [False, True]
    assert Paired(100, 2, 16).pairs_needed(0.05) > needed


def test_an_early_gap_just_under_the_margin_does_not_ask_for_millions_of_runs():
    assert Paired(41, 3, 5).pairs_needed(0.05) < 2000


def test_the_error_of_a_mean_is_students():
    values = [1.0, -1.0] * 15 + [0.0]  # 30 degrees of freedom, for which the tables give 3.646
    assert mean_and_error(values, 1)[1] * 31**0.5 == pytest.approx(3.646, abs=0.005)


@pytest.mark.parametrize(
    ("sign", "factor", "moved"), [(1, 1.1, 0), (1, 0.9, 0), (1, 1.2, 20), (1, 0.8, 20), (-1, 1.2, 20), (-1, 1, 0)]
)
def test_a_mean_has_moved_only_beyond_the_limit(sign, factor, moved):
    def trial(draw):
        return has_moved([(sign * draw(0.5, 1.5), sign * factor * draw(0.5, 1.5)) for _ in range(1000)], 0.1, 1)

    assert sum(trial(Random(seed).uniform) for seed in range(20)) == moved
