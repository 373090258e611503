"""Seeded simulations of a five-step workflow, whose first step may get worse."""

from collections import Counter
from functools import cache
from random import Random

import pytest

from pilot.core.statistics.chance import chance_of_longer
from pilot.core.statistics.histogram import bin_of
from pilot.core.statistics.worsening import StepSample, worsenings

TRIALS, RUNS = 40, 500


@cache
def sample(seed, failed=0.04, blocked=0.02, retried=0.05, pace=1):
    chance = Random(str(seed))
    ends = chance.choices(
        ("failed", "blocked", "retried", "ok"), (failed, blocked, retried, 1 - failed - blocked - retried), k=RUNS
    )
    return StepSample(RUNS, Counter(ends), Counter(bin_of(pace * chance.lognormvariate(6, 0.6)) for _ in ends))


def flagged(trial, versions):
    steps = [
        [sample((trial, step, number), **(habits if step == 0 else {})) for number, habits in enumerate(versions)]
        for step in range(5)
    ]
    return worsenings([({str(n): one for n, one in enumerate(earlier)}, newest) for *earlier, newest in steps])


@pytest.mark.parametrize(
    ("way", "versions"),
    [
        ("retried", [{}, {"retried": 0.4}]),
        ("blocked", [{}, {"blocked": 0.3}]),
        ("duration", [{}, {"pace": 4}]),
        ("failed", [{"failed": share} for share in (0.04, 0.06, 0.08, 0.1, 0.12)]),
    ],
)
def test_a_step_that_got_worse_is_flagged_in_nine_trials_of_ten(way, versions):
    assert sum(way in flagged(trial, versions)[0] for trial in range(TRIALS)) >= 0.9 * TRIALS


def test_an_unchanged_workflow_is_seldom_flagged():
    assert sum(any(flagged(trial, [{}] * 5)) for trial in range(TRIALS)) <= 0.05 * TRIALS


@pytest.mark.parametrize(("runs", "milliseconds"), [(10**6, 110), (1, 10_000), (10**6, 20)])
def test_a_slight_slowdown_one_slow_run_or_a_speedup_is_no_worsening(runs, milliseconds):
    before, after = StepSample(10**6, {}, {bin_of(100): 10**6}), StepSample(runs, {}, {bin_of(milliseconds): runs})
    assert worsenings([({"1": before}, after)] * 2) == [{}, {}]


def test_the_chance_of_longer_is_that_of_the_rank_sum():
    # U is 8 of 9, with a mean of 4.5 and a variance of 5.25.
    assert chance_of_longer({1: 1, 2: 1, 4: 1}, {3: 1, 5: 1, 6: 1}) == pytest.approx(0.0633, abs=1e-4)
