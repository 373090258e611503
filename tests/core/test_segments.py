from collections import Counter
from math import comb
from random import Random

import pytest

from pilot.core.segments import SegmentCounts, explanations
from pilot.core.statistics.binomial import chance_of_at_least, chance_of_at_most

TAGS = {"region": 3, "kind": 5, "customer": 30}


def trial(seed, planted):
    """Of 1,000 runs with random tags, 4% differ. With `planted`, most of those are in one region."""
    chance, everyone, own, runs = Random(seed), Counter(), Counter(), 0
    for _ in range(1000):
        tags = [(key, str(chance.randrange(values))) for key, values in TAGS.items()]
        everyone.update(tags)
        if chance.random() < ((0.1 if ("region", "0") in tags else 0.01) if planted else 0.04):
            own.update(tags)
            runs += 1
    found = explanations([SegmentCounts(*tag, n, own[tag]) for tag, n in everyone.items()], runs, 1000)
    return [(one.key, one.value) for one in found]


def test_random_tags_seldom_explain_a_divergence():
    assert sum(bool(trial(seed, planted=False)) for seed in range(200)) < 10


def test_a_planted_cause_comes_first():
    assert sum(trial(seed, planted=True)[:1] == [("region", "0")] for seed in range(200)) > 190


def test_tags_that_older_runs_lack_explain_nothing_but_a_lone_flag_can():
    assert explanations([SegmentCounts("region", value, 100, 10) for value in ("eu", "us")], 20, 5000) == []
    [found] = explanations([SegmentCounts("kind", "refund", 30, 20)], 20, 1020)
    assert (found.share, found.baseline_share) == (1, 0.01)


@pytest.mark.parametrize(("count", "runs", "rate"), [(1, 1, 0.01), (3, 40, 0.01), (40, 300, 0.1), (5, 5, 0.5)])
def test_the_binomial_tails_are_exact(count, runs, rate):
    exact = sum(comb(runs, n) * rate**n * (1 - rate) ** (runs - n) for n in range(count, runs + 1))
    assert chance_of_at_least(count, runs, rate) == pytest.approx(exact)
    assert chance_of_at_most(runs - count, runs, 1 - rate) == pytest.approx(exact)
