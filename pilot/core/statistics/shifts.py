"""Whether the mean of a number that varies from run to run has moved."""

from collections.abc import Sequence
from math import copysign, fsum, sqrt
from statistics import NormalDist

# The newest pairs are a moving sample, which is read again and again. So each reading is strict.
_SIGNIFICANCE = 0.001
_FEWEST_PAIRS = 10

Pairs = Sequence[tuple[float, float]]  # the current side's value, and the shadow's


def mean_and_error(values: Sequence[float], tried: int) -> tuple[float, float]:
    """The mean, and how far from it the true one may be, by Student's t. It takes at least two values."""
    count = len(values)
    mean = fsum(values) / count
    variance = fsum((value - mean) ** 2 for value in values) / (count - 1)
    z, freedom = NormalDist().inv_cdf(1 - _SIGNIFICANCE / (2 * tried)), count - 1
    t = z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)  # Cornish–Fisher
    return mean, t * sqrt(variance / count)


def shift_bounds(pairs: Pairs, tried: int) -> tuple[float, float] | None:
    """Of the shadow's mean less the current side's."""
    if len(pairs) < _FEWEST_PAIRS:
        return None
    mean, error = mean_and_error([shadow - current for current, shadow in pairs], tried)
    return mean - error, mean + error


def has_moved(pairs: Pairs, limit: float, tried: int) -> bool:
    """By more than `limit`, a share of the current side's mean, either way. `tried` numbers are tested together."""
    if len(pairs) < _FEWEST_PAIRS:
        return False
    allowed = copysign(limit, fsum(current for current, _ in pairs))
    for sign in (1, -1):
        mean, error = mean_and_error([sign * (new - old) - allowed * old for old, new in pairs], tried)
        if mean > error:
            return True
    return False
