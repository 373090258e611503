"""One-sided 95% Clopper–Pearson bounds on a rate. The work grows with the square root of the count, not with runs."""

import math
from bisect import bisect_left
from functools import lru_cache

__all__ = ["lower_bound", "runs_to_reach", "upper_bound"]

_ALPHA = 0.05
_Z = 1.645  # the normal quantile that goes with it; only for a first guess
_MOST_RUNS = 10**10  # past this, lgamma has too few digits left


def upper_bound(count: int, runs: int) -> float:
    """The highest rate that `count` events in `runs` leave plausible. With no runs, that is 1."""
    if not 0 <= count <= runs:
        raise ValueError("the count must be from 0 to the number of runs")
    if count == runs:
        return 1.0
    if count == 0:
        return -math.expm1(math.log(_ALPHA) / runs)
    low, high = count / runs, 1.0
    rate = low + (_Z * math.sqrt(count * (1 - low)) + 1) / runs
    for _ in range(200):  # Newton's method, which halves the bracket when a step would leave it
        if not low < rate < high:
            rate = (low + high) / 2
        exactly = _chance_of(count, runs, rate)
        excess = exactly * _tail_factor(count, runs, rate) - _ALPHA
        low, high = (rate, high) if excess > 0 else (low, rate)
        slope = exactly * (runs - count) / (1 - rate)
        step = excess / slope if slope else math.inf
        rate += step
        if abs(step) < 1e-9 * min(rate, 1 - rate) + 1e-15:
            return rate
    return high


def lower_bound(count: int, runs: int) -> float:
    return 1 - upper_bound(runs - count, runs)


@lru_cache(maxsize=1024)
def runs_to_reach(count: int, rate: float) -> int | None:
    """The fewest runs in which `count` events have an upper bound of at most `rate`. None past ten billion."""
    enough = (count + 3 * math.sqrt(count) + 4) / rate
    if enough > _MOST_RUNS:
        return None

    def reaches(runs: int) -> bool:
        return _chance_of(count, runs, rate) * _tail_factor(count, runs, rate) <= _ALPHA

    candidates = range(max(int(count / rate), count + 1), math.ceil(enough) + 1)
    return candidates[bisect_left(candidates, True, key=reaches)]


def _chance_of(count: int, runs: int, rate: float) -> float:
    ways = math.lgamma(runs + 1) - math.lgamma(runs - count + 1) - math.lgamma(count + 1)
    return math.exp(ways + count * math.log(rate) + (runs - count) * math.log1p(-rate))


def _tail_factor(count: int, runs: int, rate: float) -> float:
    """The chance of at most `count`, over that of exactly `count`. Its terms fall, as `count` is below the mean."""
    odds = (1 - rate) / rate
    total = term = 1.0
    for fewer in range(count, 0, -1):
        term *= odds * fewer / (runs - fewer + 1)
        total += term
        if term < 1e-14 * total:
            break
    return total
