"""Bounds on the difference between two paired rates, which hold however often they are read.

Each pair scores 1 if only the shadow failed, −1 if only the current side did, and otherwise 0. To test that the mean
score is at least m, stake a fixed share of a purse against that on every pair. If it is true, the purse is not expected
to grow, so the chance that it ever grows k-fold is at most 1/k (Ville's inequality). The best share is not known
beforehand, so the purse is split evenly over a dozen. Its size depends on the counts alone, not on their order.
"""

from bisect import bisect_left
from math import exp, log
from typing import NamedTuple

from pilot.core.statistics.chance import SIGNIFICANCE

_STAKES = (0.9, 0.75, 0.6, 0.48, 0.38, 0.3, 0.22, 0.15, 0.1, 0.06, 0.03, 0.01)
_ENOUGH = -log(SIGNIFICANCE)
_MOST_PAIRS = 10**9


class Paired(NamedTuple):
    pairs: float
    only_current: float
    only_shadow: float

    @property
    def difference(self) -> float:
        """The shadow's rate less the current side's."""
        return (self.only_shadow - self.only_current) / self.pairs if self.pairs else 0

    @property
    def upper(self) -> float:
        """One-sided, at 95%. With no pairs, it is 1."""
        low, high = self.difference, 1.0
        while high - low > 1e-9:
            middle = (low + high) / 2
            low, high = (low, middle) if self.is_below(middle) else (middle, high)
        return high

    @property
    def lower(self) -> float:
        return -self.swapped.upper

    @property
    def swapped(self) -> "Paired":
        return Paired(self.pairs, self.only_shadow, self.only_current)

    def is_below(self, limit: float, tried: int = 1) -> bool:
        """Whether the difference is shown to be under `limit`. `tried` such tests share the 5%."""
        gain = 1 / (1 - limit)
        alike = self.pairs - self.only_current - self.only_shadow
        purses = [
            self.only_shadow * log(1 - stake)
            + alike * log(1 - stake + stake * gain)
            + self.only_current * log(1 - stake + 2 * stake * gain)
            for stake in _STAKES
        ]
        largest = max(purses)
        return largest + log(sum(exp(purse - largest) for purse in purses) / len(purses)) >= _ENOUGH + log(tried)

    def is_above(self, limit: float, tried: int = 1) -> bool:
        return self.swapped.is_below(-limit, tried)

    def needs_better_luck(self, limit: float) -> bool:
        """Going on like this would never get below `limit`, or would take ages over a gap that may be chance."""
        return self.difference >= limit or (self.difference > limit / 2 and not self.is_above(0))

    def pairs_needed(self, limit: float) -> int:
        """Further ones until it is below `limit`, if they go as these did; or, where it needs better luck, evenly."""
        each_way = [count / (self.pairs or 1) for count in (self.only_current, self.only_shadow)]
        if self.needs_better_luck(limit):
            each_way = [sum(each_way) / 2] * 2

        def is_enough(further: int) -> bool:
            only_current, only_shadow = (
                self.only_current + further * each_way[0],
                self.only_shadow + further * each_way[1],
            )
            return Paired(self.pairs + further, only_current, only_shadow).is_below(limit)

        return bisect_left(range(_MOST_PAIRS), True, key=is_enough)
