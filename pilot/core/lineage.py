"""Follows steps through a workflow's versions, across declared renames."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Generation:
    """A version, as far as lineage cares. `renamed` maps its parent's ids to its own."""

    label: str
    step_ids: Sequence[str]
    renamed: Mapping[str, str]


@dataclass(eq=False)
class Thread:
    """One step's life: its id in each version that has it, by label and oldest first."""

    step_id: str  # the newest
    ids: dict[str, str] = field(default_factory=dict)


def follow_steps(generations: Iterable[Generation]) -> list[Thread]:
    """Takes versions oldest first. An id that comes back resumes its thread, unless a rename took that away."""
    threads: list[Thread] = []
    holder: dict[str, Thread] = {}
    age: dict[str, int] = {}
    for generation in generations:
        age[generation.label] = len(age)
        moved = {new: holder.pop(old) for old, new in generation.renamed.items() if old in holder}
        for new, thread in moved.items():
            # The new id may have a past of its own, as in a declined draft. It is the same step unless the two met.
            if (earlier := holder.get(new)) and earlier.ids.keys().isdisjoint(thread.ids):
                thread.ids = dict(sorted((earlier.ids | thread.ids).items(), key=lambda entry: age[entry[0]]))
                earlier.ids = {}
        holder.update(moved)
        for step_id in generation.step_ids:
            if step_id not in holder:
                holder[step_id] = Thread(step_id)
                threads.append(holder[step_id])
            holder[step_id].step_id = holder[step_id].ids[generation.label] = step_id
    return [thread for thread in threads if thread.ids]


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
