"""Segments: the runs that share a tag. Which do worse than the policy allows, and which a divergence falls on."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import log

from pilot.core.statistics.binomial import chance_of_at_least
from pilot.core.statistics.chance import SIGNIFICANCE, Failures, chance_of_rise

MOST_KEYS = 20
MOST_VALUES = 100
OTHER_VALUES = ""  # the group that a key's further values share. No tag's value is empty
_RUNS_TO_BE_SEEN = 5
_EXPLAINS = 0.02  # well inside 5%, as each of many divergences is asked


def tag_text(key: str, value: str) -> str:
    """As the run filter takes it."""
    return f"{key}:{value}"


@dataclass(frozen=True)
class SegmentCounts:
    key: str
    value: str
    compared: int = 0
    mismatches: int = 0
    missing_shadow: int = 0

    @property
    def name(self) -> str:
        return f"{self.key} = {self.value or 'a further value'}"

    def is_worse(self, max_mismatch_rate: float, tried: int) -> bool:
        return chance_of_at_least(self.mismatches, self.compared, max_mismatch_rate) <= SIGNIFICANCE / tried

    def is_unseen(self, sample_rate: float) -> bool:
        return not self.compared and self.missing_shadow * sample_rate >= _RUNS_TO_BE_SEEN - 1e-9


@dataclass(frozen=True)
class Explanation:
    key: str
    value: str
    runs: int
    share: float
    baseline_share: float
    is_of_some: bool = False  # the shares leave out runs that lack the key


def explanations(segments: Sequence[SegmentCounts], runs: int, compared: int) -> list[Explanation]:
    """The tags that are more common in a divergence's `runs` than in the other `compared` ones, strongest first.

    Each segment's `mismatches` are its runs in the divergence. A key with several values is judged among the runs
    that have it, so that the runs from before it was sent do not make every value stand out.
    """
    values, own, everyone = Counter[str](), Counter[str](), Counter[str]()
    for segment in segments:
        values[segment.key] += bool(segment.compared)
        own[segment.key] += segment.mismatches
        everyone[segment.key] += segment.compared
    tried, found = values.total(), []
    for segment in segments:
        if not segment.mismatches or segment.value == OTHER_VALUES:
            continue
        of_own, of_all = (own[segment.key], everyone[segment.key]) if values[segment.key] > 1 else (runs, compared)
        inside = Failures(segment.mismatches, of_own)
        outside = Failures(segment.compared - segment.mismatches, of_all - of_own)
        if chance_of_rise(outside, inside) * tried <= _EXPLAINS:
            explanation = Explanation(
                segment.key, segment.value, inside.failed, inside.rate, outside.rate, of_all < compared
            )
            found.append((_strength(inside, outside), explanation))
    return [explanation for _, explanation in sorted(found, key=lambda one: -one[0])]


def _strength(*groups: Failures) -> float:
    """How much likelier the counts are with a rate for each group than with one for both. It never underflows."""

    def likelihood(failed: int, of: int) -> float:
        return sum(count * log(count / of) for count in (failed, of - failed) if count)

    together = likelihood(sum(group.failed for group in groups), sum(group.of for group in groups))
    return sum(likelihood(group.failed, group.of) for group in groups) - together
