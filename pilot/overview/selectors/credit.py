"""Step credit: the step tallies of a workflow's runs, resolved through its versions and their renames on reading."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from pilot.core.records.vocabulary import ActivityStatus, Side
from pilot.core.statistics.chance import Failures, rose_beyond_chance
from pilot.core.statistics.histogram import percentile
from pilot.core.statistics.worsening import StepSample, Way, worsenings
from pilot.core.stepids.lineage import StepHistory
from pilot.runs.counts.steps import FIRST_FAILURE, RETRIED, StepCounts, runs_by_label, step_counts
from pilot.versions.models import TOOK_EFFECT, Version, VersionState, Workflow
from pilot.versions.selectors import history, step_histories

UNLABELLED = ""


@dataclass
class Results(StepCounts):
    """How a step ended in some runs."""

    rose_since: str | None = None  # the label of the version whose failure rate this one exceeds beyond chance

    @property
    def runs(self) -> int:
        return sum(self.counts[status] for status in ActivityStatus)

    @property
    def failed(self) -> int:
        return self.counts[ActivityStatus.FAILED]

    @property
    def first_failures(self) -> int:
        return self.counts[FIRST_FAILURE]

    @property
    def retried(self) -> int:
        return self.counts[RETRIED]

    @property
    def failure_rate(self) -> float | None:
        return self.failed / self.runs if self.runs else None

    @property
    def p50_ms(self) -> float | None:
        return percentile(self.durations, 0.5)

    @property
    def p95_ms(self) -> float | None:
        return percentile(self.durations, 0.95)


@dataclass
class StepCredit:
    history: StepHistory
    # By label and by the id that was reported. Only an unlabelled run can use any of a step's ids.
    cells: dict[tuple[str, str], Results] = field(default_factory=dict)
    newest: str | None = None  # the label that `worse` is about
    worse: dict[Way, str] = field(default_factory=dict)  # than the version with this label

    @cached_property
    def total(self) -> Results:
        return _sum(self.cells.values())

    @cached_property
    def unlabelled(self) -> Results:
        return _sum(results for (label, _), results in self.cells.items() if label == UNLABELLED)

    def in_version(self, label: str) -> Results:
        return self.cells.get((label, self.history.ids.get(label, ""))) or Results()


class Stray(NamedTuple):
    """Results for an id that its run's version does not have."""

    label: str
    step_id: str
    runs: int


@dataclass
class Credit:
    versions: list[Version]  # oldest first: those that took effect, and any other that was run
    steps: list[StepCredit]  # the active version's in transition order, then the others as they first appeared
    runs_by_label: Counter[str]  # every label that this side reported
    strays: list[Stray]

    @property
    def unrecorded(self) -> dict[str, int]:
        """Runs that wait for their version, by label."""
        known = {UNLABELLED, *(version.label for version in self.versions)}
        return {label: runs for label, runs in self.runs_by_label.items() if label not in known}


def step_credit(workflow: Workflow, side: Side) -> Credit:
    return credit_of_sides(workflow, [side])[side]


def credit_of_sides(workflow: Workflow, sides: Sequence[Side]) -> dict[Side, Credit]:
    """Over the same versions, so that their steps line up."""
    runs = {side: runs_by_label(workflow, side) for side in sides}
    ran = {label for by_label in runs.values() for label in by_label}
    versions = [found for found in history(workflow) if found.state in TOOK_EFFECT or found.label in ran]
    histories = step_histories(versions)
    return {side: _credit(versions, histories, runs[side], step_counts(workflow, side)) for side in sides}


def _credit(
    versions: list[Version], histories: list[StepHistory], runs: Counter[str], counts: dict[tuple[str, str], StepCounts]
) -> Credit:
    steps = [StepCredit(found) for found in histories]
    owners = _owners(steps)
    labels = {UNLABELLED, *(version.label for version in versions)}
    strays = []
    for (label, step_id), counted in counts.items():
        results = Results(counted.counts, counted.durations)
        if owner := owners.get((label, step_id)):
            owner.cells[label, step_id] = results
        elif label in labels:
            strays.append(Stray(label, step_id, results.runs))
    _flag_rises(versions, steps)
    _flag_worse(versions, steps)

    active = next(version for version in versions if version.state == VersionState.ACTIVE)
    in_order = [owners[active.label, step_id] for step_id in active.step_ids]
    in_order += [step for step in steps if active.label not in step.history.ids]
    return Credit(versions, in_order, runs, strays)


def _owners(steps: list[StepCredit]) -> dict[tuple[str, str], StepCredit]:
    """By label and id. A run with no label is credited by the id alone, if only one step ever had it."""
    owners = {(label, step_id): step for step in steps for label, step_id in step.history.ids.items()}
    holders = Counter(step_id for step in steps for step_id in set(step.history.ids.values()))
    return owners | {(UNLABELLED, step_id): step for (_, step_id), step in owners.items() if holders[step_id] == 1}


def _flag_rises(versions: list[Version], steps: list[StepCredit]) -> None:
    """Compares each step with itself in the latest earlier version that took effect and ran it."""
    took_effect = {version.label for version in versions if version.state in TOOK_EFFECT}
    comparisons: defaultdict[str, list[tuple[str, Results, Results]]] = defaultdict(list)
    for step in steps:
        baseline = None
        for label in step.history.ids:
            if (results := step.cells.get((label, step.history.ids[label]))) is None:
                continue
            if baseline is not None:
                comparisons[label].append((baseline, step.in_version(baseline), results))
            if label in took_effect:
                baseline = label
    for rows in comparisons.values():
        pairs = [(Failures(old.failed, old.runs), Failures(new.failed, new.runs)) for _, old, new in rows]
        for (since, _, results), has_risen in zip(rows, rose_beyond_chance(pairs), strict=True):
            results.rose_since = since if has_risen else None


def _flag_worse(versions: list[Version], steps: list[StepCredit]) -> None:
    """Compares the newest version that ran each step with all before it. A declined or stale one is neither."""
    took_effect = {version.label for version in versions if version.state in TOOK_EFFECT}
    standing = took_effect | {version.label for version in versions if version.state == VersionState.AWAITING_APPROVAL}
    compared = []
    for step in steps:
        samples = {
            label: StepSample(results.runs, results.counts, results.durations)
            for label, step_id in step.history.ids.items()
            if label in standing and (results := step.cells.get((label, step_id)))
        }
        if samples:
            step.newest, newest = samples.popitem()
            compared.append((step, ({label: samples[label] for label in samples if label in took_effect}, newest)))
    for (step, _), worse in zip(compared, worsenings([samples for _, samples in compared]), strict=True):
        step.worse = worse


def _sum(parts: Iterable[Results]) -> Results:
    total = Results()
    for part in parts:
        total.counts.update(part.counts)
        total.durations.update(part.durations)
    return total


class LostStep(NamedTuple):
    step_id: str
    current: int  # runs credited to it, on each side
    shadow: int


class CutOff(NamedTuple):
    steps: list[LostStep]
    current: int  # runs of the versions in which those steps have results, on each side
    shadow: int


def history_cut_off(rewrite: Version) -> CutOff:
    """What a waiting rewrite would leave behind: its parent's steps, less those that it declares as renamed."""
    assert rewrite.parent is not None
    lost = [step_id for step_id in rewrite.report["removed"] if step_id not in rewrite.renamed]
    runs_of_step, runs = [], []
    for side in (Side.CURRENT, Side.SHADOW):
        credit = step_credit(rewrite.workflow, side)
        by_id = {step.history.ids.get(rewrite.parent.label): step for step in credit.steps}
        runs_of_step.append([by_id[step_id].total.runs for step_id in lost])
        labels = {label for step_id in lost for label, _ in by_id[step_id].cells}
        runs.append(sum(credit.runs_by_label[label] for label in labels))
    return CutOff([LostStep(*row) for row in zip(lost, *runs_of_step, strict=True)], *runs)
