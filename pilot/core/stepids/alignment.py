"""Two versions side by side: one row for each step, and the transitions between rows."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import islice
from typing import Literal, NamedTuple

from pilot.core.stepids.definitions import Step, WorkflowDef, changed_keys
from pilot.core.stepids.stability import StepIdReport

Change = Literal["added", "removed", "renamed", "changed", "same"]

_NAMED_SOURCES = 5


@dataclass
class StepChange:
    before: Step | None
    after: Step | None
    keys: list[str] = field(default_factory=list)  # those that changed
    follows: list[str] = field(default_factory=list)  # the first few steps that lead here
    follows_more: int = 0
    is_rewired: bool = False

    @property
    def step(self) -> Step:
        step = self.after or self.before
        assert step is not None
        return step

    @property
    def change(self) -> Change:
        if self.before is None or self.after is None:
            return "added" if self.after else "removed"
        return "renamed" if self.before.id != self.after.id else "changed" if self.keys else "same"


class Edge(NamedTuple):
    source: int  # a row's index
    target: int
    when: str
    change: Change


def diff_rows(parent: WorkflowDef | None, child: WorkflowDef, report: StepIdReport) -> list[StepChange]:
    """In the child's transition order, with each removed step after the step that it came after."""
    parent = parent or WorkflowDef()
    new_id = {rename.old: rename.new for rename in report.renamed}
    taken = set(new_id.values())
    rows = {step.id: StepChange(None, step) for step in child.steps}
    removed_after: defaultdict[str | None, list[StepChange]] = defaultdict(list)
    survivor = None
    for step in parent.steps:
        if row := rows.get(new_id.get(step.id, "" if step.id in taken else step.id)):
            row.before, row.keys, survivor = step, changed_keys(step, row.step), row.step.id
        else:
            removed_after[survivor].append(StepChange(step, None))

    ordered = removed_after[None] + [row for step_id, kept in rows.items() for row in (kept, *removed_after[step_id])]
    had, has = _ways_in(parent, new_id), _ways_in(child, {})
    for row in ordered:
        ways = (has if row.after else had)[row.step.id]
        row.follows = list(islice((source for sources in ways.values() for source in sources), _NAMED_SOURCES))
        row.follows_more = sum(map(len, ways.values())) - len(row.follows)
        row.is_rewired = bool(row.before and row.after and had[row.before.id].keys() != ways.keys())
    return ordered


def _ways_in(definition: WorkflowDef, new_id: dict[str, str]) -> defaultdict[str, dict[int, tuple[str, ...]]]:
    """For each step, the groups that lead to it. A group is keyed by a hash, so that wide ones compare at once."""
    ways: defaultdict[str, dict[int, tuple[str, ...]]] = defaultdict(dict)
    for transition in definition.transitions:
        group = hash(frozenset(new_id.get(source, source) for source in transition.sources))
        for target in transition.targets:
            ways[target][group] = transition.sources
    return ways


def count_edges(definition: WorkflowDef | None) -> int:
    return sum(len(each.sources) * len(each.targets) for each in definition.transitions) if definition else 0


def diff_edges(parent: WorkflowDef | None, child: WorkflowDef, rows: list[StepChange]) -> list[Edge]:
    """Every pair that a transition joins. Ask `count_edges` first: between wide groups there are very many."""
    before = _pairs(parent or WorkflowDef(), {row.before.id: index for index, row in enumerate(rows) if row.before})
    after = _pairs(child, {row.after.id: index for index, row in enumerate(rows) if row.after})
    return [
        Edge(*pair, ", ".join(whens), "removed" if pair not in after else "same" if pair in before else "added")
        for pair, whens in (before | after).items()
    ]


def _pairs(definition: WorkflowDef, index_of: dict[str, int]) -> dict[tuple[int, int], list[str]]:
    pairs: dict[tuple[int, int], list[str]] = {}
    for transition in definition.transitions:
        for source in transition.sources:
            for target in transition.targets:
                whens = pairs.setdefault((index_of[source], index_of[target]), [])
                if transition.when and transition.when not in whens:
                    whens.append(transition.when)
    return pairs
