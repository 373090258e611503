"""In which ways a step's newest version is worse than an earlier one. Trying each of them shows a slow drift too."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from pilot.core.statistics.chance import SIGNIFICANCE, Failures, beyond_chance, chance_of_longer, chance_of_rise
from pilot.core.statistics.histogram import percentile

Way = Literal["failed", "blocked", "retried", "duration"]

_SHARES: tuple[Way, ...] = ("failed", "blocked", "retried")
_LEAST_SLOWDOWN = 1.2  # of the median. With enough runs, any change at all is significant.


class StepSample(NamedTuple):
    """A step's results in one version."""

    runs: int
    counts: Mapping[str, int]
    durations: Mapping[int, int]  # by bin


def worsenings(steps: Sequence[tuple[Mapping[str, StepSample], StepSample]]) -> list[dict[Way, str]]:
    """Takes each step's earlier versions by label, and its newest. Gives each way the label that shows it best."""
    tried = [
        (chance, place, way, label)
        for place, (earlier, newest) in enumerate(steps)
        for label, before in earlier.items()
        for way, chance in _chances(before, newest)
    ]
    tried.sort(key=lambda one: one[0])
    found: list[dict[Way, str]] = [{} for _ in steps]
    for (_, place, way, label), is_worse in zip(tried, beyond_chance([one[0] for one in tried]), strict=True):
        if is_worse:
            found[place].setdefault(way, label)
    return [{way: ways[way] for way in (*_SHARES, "duration") if way in ways} for ways in found]


def _chances(before: StepSample, after: StepSample) -> Iterator[tuple[Way, float]]:
    for way in _SHARES:
        then, now = (Failures(sample.counts.get(way, 0), sample.runs) for sample in (before, after))
        # With too few cases to be significant however they fell, it is no test, and must not weaken the others.
        most = min(then.failed + now.failed, now.of)
        if chance_of_rise(Failures(then.failed + now.failed - most, then.of), Failures(most, now.of)) <= SIGNIFICANCE:
            yield way, chance_of_rise(then, now)
    old, new = percentile(before.durations, 0.5), percentile(after.durations, 0.5)
    if old is not None and new is not None:
        is_slower = new > old * _LEAST_SLOWDOWN
        yield "duration", chance_of_longer(before.durations, after.durations) if is_slower else 1.0
