"""Where steps lead: whose ways out changed, and the way that work takes through nested steps."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache

from pilot.core.stepids.definitions import Transition, WorkflowDef

_Group = frozenset[tuple[str | None, str, str]]  # one transition: each target, with its `when` and its condition

# These leave a step that holds others as it begins or is cut short, and not once they have ended.
_NOT_AT_THE_END = ("start", "catch", "boundary")


def successors(parent: WorkflowDef, renamed: Mapping[str, str]) -> dict[str, str | None]:
    """What each of the parent's steps is called in the child. None, if a rename gave its id to another step."""
    taken = set(renamed.values())
    return {step.id: renamed.get(step.id, None if step.id in taken else step.id) for step in parent.steps}


def rewired_steps(parent: WorkflowDef, child: WorkflowDef, renamed: Mapping[str, str]) -> list[str]:
    """The steps of both, by the child's ids, that lead elsewhere or on other terms. No wide group is multiplied out."""
    groups: dict[_Group, _Group] = {}  # equal groups are one object, and so compare at once

    def ways_out(definition: WorkflowDef, ids: Mapping[str, str | None]) -> defaultdict[str | None, set[_Group]]:
        ways: defaultdict[str | None, set[_Group]] = defaultdict(set)
        for way in definition.transitions:
            group = frozenset((ids.get(target, target), way.when, way.condition) for target in way.targets)
            group = groups.setdefault(group, group)
            for source in way.sources:
                ways[ids.get(source, source)].add(group)
        return ways

    beyond = cache(frozenset.difference)

    @cache
    def covers(these: frozenset[_Group], those: frozenset[_Group]) -> bool:
        widest = max(these, key=len, default=frozenset())
        rest = frozenset().union(*(these - {widest}))
        return all(beyond(group, widest) <= rest for group in those - these)

    new_ids = successors(parent, renamed)
    had, has, carried = ways_out(parent, new_ids), ways_out(child, {}), set(new_ids.values())
    differing = (
        (step_id, frozenset(had[step_id]), frozenset(has[step_id]))
        for step_id in child.step_ids
        if step_id in carried and had[step_id] != has[step_id]
    )
    return [step_id for step_id, before, after in differing if not (covers(before, after) and covers(after, before))]


def flow(definition: WorkflowDef) -> Iterator[Transition]:
    """For drawing: work goes into a step's nested or called steps, and on from the last of them."""
    yield from definition.calls
    for way in definition.transitions:
        if definition.endings and way.when not in _NOT_AT_THE_END:
            ends = (end for source in way.sources for end in _last_steps(definition, source, frozenset()))
            yield way.model_copy(update={"sources": tuple(dict.fromkeys(ends))})
        else:
            yield way


def _last_steps(definition: WorkflowDef, step_id: str, holders: frozenset[str]) -> list[str]:
    inner = () if step_id in holders else definition.endings.get(step_id, ())  # a template may call itself
    return [end for each in inner for end in _last_steps(definition, each, holders | {step_id})] or [step_id]
