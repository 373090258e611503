"""Follows steps through a workflow's versions, across declared renames."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class VersionSteps:
    """A version, as far as lineage cares. `renamed` maps its parent's ids to its own."""

    label: str
    step_ids: Sequence[str]
    renamed: Mapping[str, str]
    took_effect: bool = True


@dataclass(eq=False)
class StepHistory:
    """One step's life: its id in each version that has it, by label and oldest first."""

    step_id: str  # the newest
    ids: dict[str, str] = field(default_factory=dict)


def follow_steps(generations: Iterable[VersionSteps]) -> list[StepHistory]:
    """Takes versions oldest first. An id that comes back resumes its history, unless that lives on under another."""
    histories: list[StepHistory] = []
    holder: dict[str, StepHistory] = {}
    former: dict[str, StepHistory] = {}  # by an id that a rename took it away from
    age: dict[str, int] = {}
    for generation in generations:
        age[generation.label] = len(age)
        renamed = {**_undone(generation, former, holder), **generation.renamed} if generation.took_effect else {}
        former |= {old: holder[old] for old in renamed if old in holder}
        moved = {new: holder.pop(old) for old, new in renamed.items() if old in holder}
        for new, history in moved.items():
            # The new id may have a past of its own, as in a declined draft. It is the same step unless the two met.
            if (earlier := holder.get(new)) and earlier.ids.keys().isdisjoint(history.ids):
                history.ids = dict(sorted((earlier.ids | history.ids).items(), key=lambda entry: age[entry[0]]))
                earlier.ids = {}
        holder.update(moved)
        for step_id in generation.step_ids:
            if step_id not in holder:
                holder[step_id] = StepHistory(step_id)
                histories.append(holder[step_id])
            holder[step_id].step_id = holder[step_id].ids[generation.label] = step_id
            if generation.took_effect:
                former.pop(step_id, None)
    return [history for history in histories if history.ids]


def _undone(generation: VersionSteps, former: dict[str, StepHistory], holder: dict[str, StepHistory]) -> dict[str, str]:
    """An earlier id is back and the one that replaced it is gone, as when an old file is recorded again."""
    present, taken = set(generation.step_ids), set(generation.renamed.values())
    return {
        history.step_id: step_id
        for step_id in generation.step_ids
        if (history := former.get(step_id))
        and step_id not in taken
        and history.step_id not in present
        and holder.get(history.step_id) is history
    }


def compose_renames(first_ids: Iterable[str], hops: Iterable[Mapping[str, str]]) -> dict[str, str]:
    """What the renames of several versions in a row come to: an id before the first hop, and after the last."""
    origin = {step_id: step_id for step_id in first_ids}
    for hop in hops:
        moved = {new: origin.pop(old, None) for old, new in hop.items()}
        for new, first in moved.items():
            origin.pop(new, None)  # a step that had this id, and ended, does not come back with it
            if first is not None:
                origin[new] = first
    return {first: last for last, first in origin.items() if first != last}
