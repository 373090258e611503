"""Guesses which step is an earlier one under a new id, from bodies and neighbours. Linear in the steps."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Mapping

from pilot.core.stepids.definitions import DefinitionFormat, Step, WorkflowDef

_NEARLY_EQUAL = 0.6  # the share of keys that must be the same
_COMMON = 16  # a value that more steps than this have tells none of them apart
_CANDIDATES = 4

_Signature = Callable[[Step], Hashable]


def guess_renames(parent: WorkflowDef, child: WorkflowDef, renamed: Mapping[str, str]) -> dict[str, str]:
    """The parent's id: the child's, each at most once. An id in both is among them if its body went to another."""
    before, after = ({step.id: step.hashes for step in each.steps} for each in (parent, child))
    taken = set(renamed.values())
    left = [step for step in _with_bodies(parent) if step.id not in renamed and step.hashes != after.get(step.id)]
    came = [step for step in _with_bodies(child) if step.id not in taken and step.hashes != before.get(step.id)]
    olds, news = {step.id: step for step in left}, {step.id: step for step in came}
    if not olds or not news:
        return {}
    guesses: dict[str, str] = {}

    def take(pairs: list[tuple[str, str]]) -> None:
        for old, new in pairs:
            if old in olds and new in news:
                guesses[old] = new
                del olds[old], news[new]

    def removed_and_added() -> tuple[dict[str, Step], dict[str, Step]]:
        removed = {step_id: step for step_id, step in olds.items() if step_id not in after}
        return removed, {step_id: step for step_id, step in news.items() if step_id not in before}

    # Among equal bodies, a step in the same place is the best guess; after that, they pair in order.
    for upstream in (True, False):
        take(_alike(*removed_and_added(), _body_and_place(parent, upstream), _body_and_place(child, upstream)))
    take(_alike(*removed_and_added(), _body, _body))
    take(_alike(olds, news, _body, _body))
    take(_nearly_equal(*removed_and_added()))
    return guesses


def _with_bodies(definition: WorkflowDef) -> list[Step]:
    """A step that has only an id looks like no other. A BPMN node cannot be written without its element."""
    given = {"element"} if definition.format is DefinitionFormat.BPMN else set()
    return [step for step in definition.steps if step.hashes.keys() - given]


def _body(step: Step) -> Hashable:
    return frozenset(step.hashes.items())


def _body_and_place(definition: WorkflowDef, upstream: bool) -> _Signature:
    neighbours: defaultdict[str, set[int]] = defaultdict(set)
    for transition in definition.transitions:
        near, far = (transition.targets, transition.sources) if upstream else (transition.sources, transition.targets)
        group = hash(frozenset(far))
        for step_id in near:
            neighbours[step_id].add(group)
    return lambda step: (_body(step), frozenset(neighbours[step.id]))


def _alike(
    olds: dict[str, Step], news: dict[str, Step], of_old: _Signature, of_new: _Signature
) -> list[tuple[str, str]]:
    waiting: defaultdict[Hashable, deque[str]] = defaultdict(deque)
    for step in olds.values():
        waiting[of_old(step)].append(step.id)
    return [(queue.popleft(), step.id) for step in news.values() if (queue := waiting.get(of_new(step)))]


def _nearly_equal(olds: dict[str, Step], news: dict[str, Step]) -> list[tuple[str, str]]:
    """Possible pairs, the most alike first."""
    holders: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for step in olds.values():
        for entry in step.hashes.items():
            holders[entry].append(step.id)
    scored = []
    for step in news.values():
        votes = Counter(
            old for entry in step.hashes.items() if len(holders[entry]) <= _COMMON for old in holders[entry]
        )
        for old, _ in votes.most_common(_CANDIDATES):
            if (likeness := _likeness(olds[old].hashes, step.hashes)) >= _NEARLY_EQUAL:
                scored.append((likeness, (old, step.id)))
    scored.sort(key=lambda entry: -entry[0])
    return [pair for _, pair in scored]


def _likeness(before: dict[str, str], after: dict[str, str]) -> float:
    equal = sum(before.get(key) == value for key, value in after.items())
    return equal / (len(before) + sum(key not in before for key in after))
