from math import comb

import pytest

from pilot.core.statistics.chance import Failures, chance_of_rise, rose_beyond_chance


@pytest.mark.parametrize(("a", "n", "b", "m"), [(1, 4, 3, 4), (0, 50, 5, 40), (12, 300, 30, 310), (0, 1, 1, 1)])
def test_the_chance_is_the_exact_hypergeometric_tail(a, n, b, m):
    exact = sum(comb(m, k) * comb(n, a + b - k) for k in range(b, a + b + 1)) / comb(n + m, a + b)
    assert chance_of_rise(Failures(a, n), Failures(b, m)) == pytest.approx(exact)


@pytest.mark.parametrize("after", [Failures(1, 100), Failures(10, 100), Failures(0, 0)])
def test_a_rate_that_did_not_rise_is_never_flagged(after):
    assert rose_beyond_chance([(Failures(10, 100), after)]) == [False]


def test_a_marginal_rise_counts_alone_but_not_as_one_of_many_steps():
    marginal, steady = (Failures(0, 100), Failures(5, 100)), (Failures(1, 100), Failures(1, 100))
    stark = (Failures(1000, 10**6), Failures(2000, 10**6))
    assert rose_beyond_chance([marginal]) == [True]
    assert rose_beyond_chance([marginal, stark, *[steady] * 8]) == [False, True, *[False] * 8]
