"""Whether a failure rate rose by more than chance would explain."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import exp, lgamma

SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Failures:
    failed: int
    of: int

    @property
    def rate(self) -> float:
        return self.failed / self.of if self.of else 0


NO_RUNS = Failures(0, 0)


def chance_of_rise(before: Failures, after: Failures) -> float:
    """Fisher's exact test, one-sided: how often so many of the failures would fall after, if nothing had changed."""
    if after.failed * before.of <= before.failed * after.of:
        return 1.0
    failed, total = before.failed + after.failed, before.of + after.of
    chance = 0.0
    for count in range(after.failed, min(failed, after.of) + 1):
        term = exp(_log_choose(after.of, count) + _log_choose(before.of, failed - count) - _log_choose(total, failed))
        chance += term
        if term <= chance * 1e-12:
            break
    return min(chance, 1.0)


def rose_beyond_chance(pairs: Sequence[tuple[Failures, Failures]]) -> list[bool]:
    """One answer for each step of a version. Holm's correction keeps a large workflow from flagging one by luck."""
    chances = [chance_of_rise(before, after) for before, after in pairs]
    flags = [False] * len(pairs)
    for rank, index in enumerate(sorted(range(len(pairs)), key=chances.__getitem__)):
        if chances[index] > SIGNIFICANCE / (len(pairs) - rank):
            break
        flags[index] = True
    return flags


def _log_choose(n: int, k: int) -> float:
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)
