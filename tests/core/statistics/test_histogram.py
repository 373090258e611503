import math
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pilot.core.statistics.histogram import bin_of, percentile


@given(st.lists(st.just(0) | st.floats(0.001, 1e13), min_size=1), st.sampled_from([50, 95, 100]))
def test_a_percentile_is_within_two_percent_of_the_exact_one(durations, rank):
    exact = sorted(durations)[math.ceil(rank * len(durations) / 100) - 1]
    assert percentile(Counter(map(bin_of, durations)), rank / 100) == pytest.approx(exact, rel=0.02)


def test_nothing_counted_has_no_percentile():
    assert percentile({3: 0}, 0.5) is None
