"""The tails of the binomial distribution."""

from math import exp, lgamma, log, log1p


def chance_of_at_least(count: int, runs: int, rate: float) -> float:
    """Exact where `count` is above the mean. At or below it, where nothing is significant, the answer is 1."""
    if count <= runs * rate:
        return 1.0
    if rate <= 0:
        return 0.0
    ways = lgamma(runs + 1) - lgamma(count + 1) - lgamma(runs - count + 1)
    total = term = exp(ways + count * log(rate) + (runs - count) * log1p(-rate))
    for reached in range(count, runs):
        term *= (runs - reached) / (reached + 1) * rate / (1 - rate)
        total += term
        if term <= total * 1e-12:
            break
    return min(total, 1.0)


def chance_of_at_most(count: int, runs: int, rate: float) -> float:
    return chance_of_at_least(runs - count, runs, 1 - rate)
