"""How often each side fails, for a job that varies from run to run, and where the shadow does worse."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from pilot.core.statistics.paired import Paired
from pilot.core.statistics.shifts import Pairs, has_moved

_FEWEST_EACH_WAY = 5
_MOST_LOPSIDED = 4


@dataclass(frozen=True)
class FailureCounts:
    """Of the whole run, or of a step over the pairs in which both sides reached it."""

    step_id: str | None = None
    pairs: int = 0
    only_current: int = 0
    only_shadow: int = 0
    both_failed: int = 0
    # Among the pairs in which both runs succeeded.
    left_out: int = 0  # the current side reached the step, and the shadow did not
    added: int = 0  # the other way round
    may_be_left_out: bool = False  # a rule ignores it

    @property
    def current_failed(self) -> int:
        return self.only_current + self.both_failed

    @property
    def shadow_failed(self) -> int:
        return self.only_shadow + self.both_failed

    @property
    def failures(self) -> Paired:
        return Paired(self.pairs, self.only_current, self.only_shadow)


@dataclass(frozen=True)
class VaryingNumber:
    """Over the newest pairs in which both runs succeeded."""

    key: str
    values: Pairs  # of those in which both sides have it
    left_out: int = 0
    added: int = 0

    @property
    def means(self) -> tuple[float, float] | None:
        return (fmean(old for old, _ in self.values), fmean(new for _, new in self.values)) if self.values else None


@dataclass(frozen=True)
class Rates:
    whole: FailureCounts = FailureCounts()
    steps: Sequence[FailureCounts] = ()  # in workflow order
    numbers: Sequence[VaryingNumber] = ()

    @property
    def seems_to_vary(self) -> bool:
        """Each side fails where the other does not, and about as often. A faulty port errs one way."""
        fewer, more = sorted((self.whole.only_current, self.whole.only_shadow))
        return fewer >= _FEWEST_EACH_WAY and more <= _MOST_LOPSIDED * fewer

    def fails_more(self, step: FailureCounts) -> bool:
        return step.failures.is_above(0, 2 * len(self.steps))  # each step has this test and the next

    def is_left_out(self, step: FailureCounts) -> bool:
        return not step.may_be_left_out and _is_one_way(step.left_out, step.added, 2 * len(self.steps))

    def has_moved(self, number: VaryingNumber, limit: float) -> bool:
        return has_moved(number.values, limit, len(self.numbers))

    def is_dropped(self, number: VaryingNumber) -> bool:
        return _is_one_way(number.left_out, number.added, len(self.numbers))


def _is_one_way(left_out: int, added: int, tried: int) -> bool:
    return Paired(left_out + added, added, left_out).is_above(0, tried)
