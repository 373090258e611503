"""Whether a failure rate or a duration rose by more than chance would explain."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import erfc, exp, lgamma, sqrt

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


def chance_of_longer(before: Mapping[int, int], after: Mapping[int, int]) -> float:
    """Mann–Whitney on counts by bin, one-sided. Ties do not narrow the variance, so one odd run proves nothing."""
    earlier, wins = 0, 0.0
    for number in sorted({*before, *after}):
        wins += after.get(number, 0) * (earlier + before.get(number, 0) / 2)
        earlier += before.get(number, 0)
    later = sum(after.values())
    return erfc((wins - earlier * later / 2) / sqrt(earlier * later * (earlier + later + 1) / 6)) / 2


def rose_beyond_chance(pairs: Sequence[tuple[Failures, Failures]]) -> list[bool]:
    """One answer for each step of a version."""
    return beyond_chance([chance_of_rise(before, after) for before, after in pairs])


def beyond_chance(chances: Sequence[float]) -> list[bool]:
    """Holm's correction, which keeps a large workflow from flagging a step by luck."""
    flags = [False] * len(chances)
    for rank, index in enumerate(sorted(range(len(chances)), key=chances.__getitem__)):
        if chances[index] > SIGNIFICANCE / (len(chances) - rank):
            break
        flags[index] = True
    return flags


def _log_choose(n: int, k: int) -> float:
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)
