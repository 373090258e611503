"""Two versions side by side: one row for each step, and the transitions between rows."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import islice
from typing import Literal, NamedTuple

from pilot.core.stepids.definitions import Step, Transition, WorkflowDef, changed_keys
from pilot.core.stepids.hashes import comparable
from pilot.core.stepids.stability import StepIdReport
from pilot.core.stepids.wiring import flow, rewired_steps, successors

Change = Literal["added", "removed", "renamed", "changed", "rewired", "same"]

_NAMED_SOURCES = 5
_PLAIN = "next"


@dataclass
class StepChange:
    before: Step | None
    after: Step | None
    keys: list[str] = field(default_factory=list)  # those that changed
    follows: list[str] = field(default_factory=list)  # the first few steps that lead here
    follows_more: int = 0
    is_rewired: bool = False  # its ways out changed

    @property
    def step(self) -> Step:
        step = self.after or self.before
        assert step is not None
        return step

    @property
    def change(self) -> Change:
        if self.before is None or self.after is None:
            return "added" if self.after else "removed"
        if self.before.id != self.after.id:
            return "renamed"
        return "changed" if self.keys else "rewired" if self.is_rewired else "same"


class Edge(NamedTuple):
    source: int  # a row's index
    target: int
    when: str
    change: Change


def diff_rows(parent: WorkflowDef | None, child: WorkflowDef, report: StepIdReport) -> list[StepChange]:
    """In the child's transition order, with each removed step after the step that it came after."""
    parent, child = comparable(parent or WorkflowDef(), child)
    renamed = {rename.old: rename.new for rename in report.renamed}
    new_id = successors(parent, renamed)
    rows = {step.id: StepChange(None, step) for step in child.steps}
    removed_after: defaultdict[str | None, list[StepChange]] = defaultdict(list)
    survivor = None
    for step in parent.steps:
        if row := rows.get(new_id[step.id] or ""):
            row.before, row.keys, survivor = step, changed_keys(step.hashes, row.step.hashes), row.step.id
        else:
            removed_after[survivor].append(StepChange(step, None))

    ordered = removed_after[None] + [row for step_id, kept in rows.items() for row in (kept, *removed_after[step_id])]
    for step_id in rewired_steps(parent, child, renamed):
        rows[step_id].is_rewired = True
    had, has = _ways_in(parent), _ways_in(child)
    for row in ordered:
        groups = (has if row.after else had)[row.step.id]
        row.follows = list(islice((source for sources in groups.values() for source in sources), _NAMED_SOURCES))
        row.follows_more = sum(map(len, groups.values())) - len(row.follows)
    return ordered


def _ways_in(definition: WorkflowDef) -> defaultdict[str, dict[int, tuple[str, ...]]]:
    """For each step, the groups that lead to it. A group is keyed by a hash, so that wide ones compare at once."""
    ways: defaultdict[str, dict[int, tuple[str, ...]]] = defaultdict(dict)
    for transition in (*definition.transitions, *definition.calls):
        group = hash(frozenset(transition.sources))
        for target in transition.targets:
            ways[target][group] = transition.sources
    return ways


def count_edges(definition: WorkflowDef | None) -> int:
    return sum(len(each.sources) * len(each.targets) for each in flow(definition)) if definition else 0


def diff_edges(parent: WorkflowDef | None, child: WorkflowDef, rows: list[StepChange]) -> list[Edge]:
    """Every pair that the flow joins. Ask `count_edges` first: between wide groups there are very many."""
    parent, child = comparable(parent or WorkflowDef(), child)
    before = _pairs(parent, {row.before.id: index for index, row in enumerate(rows) if row.before})
    after = _pairs(child, {row.after.id: index for index, row in enumerate(rows) if row.after})
    return [Edge(*pair, *_compared(before.get(pair, []), after.get(pair, []))) for pair in before | after]


def _compared(had: list[Transition], has: list[Transition]) -> tuple[str, Change]:
    if not had or not has:
        return _label(had or has), "added" if has else "removed"
    now, then = _label(has), _label(had)
    if {(way.when, way.condition) for way in had} == {(way.when, way.condition) for way in has}:
        return now, "same"
    return f"{now} (new condition)".lstrip() if now == then else f"{now or _PLAIN} (was {then or _PLAIN})", "changed"


def _label(ways: list[Transition]) -> str:
    """The plain way needs a word only beside another."""
    words = list(dict.fromkeys(way.title or way.when for way in ways))
    return ", ".join(word or _PLAIN for word in words) if any(words) else ""


def _pairs(definition: WorkflowDef, index_of: dict[str, int]) -> dict[tuple[int, int], list[Transition]]:
    pairs: dict[tuple[int, int], list[Transition]] = {}
    for transition in flow(definition):
        for source in transition.sources:
            for target in transition.targets:
                pairs.setdefault((index_of[source], index_of[target]), []).append(transition)
    return pairs
