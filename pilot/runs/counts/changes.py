"""Collects new-minus-old for a batch of runs, and writes it to every count at once."""

from collections import Counter, defaultdict
from typing import Any

from pilot.core.times import HOUR
from pilot.runs.counts.contributions import Item, StepItem, marks, proven_steps, run_items, step_items
from pilot.runs.models import Kind, RunMark, Span, StepTally, Tally
from pilot.runs.models.state import OpenRun, RunState
from pilot.storage import bulk

_BY_TIME = (Span.HOUR, Span.DAY)
_SPANS = defaultdict(
    lambda: _BY_TIME, {Kind.VERDICT: (*_BY_TIME, Span.ALL), Kind.RULE: (Span.ALL,), Kind.VERSION: (Span.ALL,)}
)
_TALLY_KEY = ("automation_id", "kind", "span", "bucket", "ref", "key")


class _Side:
    """Either everything to add, or everything to subtract."""

    def __init__(self) -> None:
        self.by_hour: dict[tuple[int, int], list[Item]] = defaultdict(list)
        self.steps: list[StepItem] = []

    def take(self, entry: OpenRun, run: RunState) -> list[Item]:
        """Returns the run's marks."""
        current, shadow = entry.judged(run)
        items, shadow_steps = run_items(run), step_items(run.shadow_version_id, shadow)
        steps = step_items(run.current_version_id, current) + shadow_steps
        self.steps += steps
        self.by_hour[run.automation_id, run.time_ns // HOUR] += items + proven_steps(run, shadow_steps)
        return marks(run, items, steps)


class CountChanges:
    def __init__(self) -> None:
        self._added, self._subtracted = _Side(), _Side()
        self._unmarked: list[int] = []
        self._marks: list[tuple[Any, ...]] = []

    def add(self, entry: OpenRun) -> None:
        run = entry.run
        for kind, ref, key in self._added.take(entry, run):
            self._marks.append((run.id, run.automation_id, kind.value, ref, key, run.time_ns))

    def subtract(self, entry: OpenRun) -> None:
        if entry.stored and self._subtracted.take(entry, entry.stored):
            self._unmarked.append(entry.stored.id)

    def write(self) -> None:
        tallies: Counter[tuple[Any, ...]] = Counter()
        divergences: Counter[int] = Counter()
        for side, sign in ((self._added, 1), (self._subtracted, -1)):
            for (automation_id, hour), items in side.by_hour.items():
                buckets = {Span.HOUR: hour, Span.DAY: hour // 24, Span.ALL: 0}
                for (kind, ref, key), n in Counter(items).items():
                    for span in _SPANS[kind]:
                        tallies[automation_id, int(kind), int(span), buckets[span], ref, key] += sign * n
                    if kind is Kind.DIVERGENCE:
                        divergences[ref] += sign * n
        steps = Counter(self._added.steps)
        steps.subtract(Counter(self._subtracted.steps))

        bulk.add_counts(Tally, _TALLY_KEY, [(*key, n) for key, n in tallies.items() if n])
        bulk.add_counts(StepTally, ("version_id", "step_id", "metric", "bin"), [(*k, n) for k, n in steps.items() if n])
        for divergence_id, n in divergences.items():
            if n:
                bulk.execute("UPDATE runs_divergence SET count = count + %s WHERE id = %s", n, divergence_id)
        if self._unmarked:
            bulk.execute("DELETE FROM runs_runmark WHERE run_id IN ({})", self._unmarked)
        bulk.insert(RunMark, ("run_id", "automation_id", "kind", "ref", "key", "time_ns"), self._marks)
