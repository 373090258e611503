"""Transition order. It works on positions in the file, so what an id spells can never matter."""

import heapq
from collections.abc import Iterable, Sequence

from pilot.core.stepids.definitions import Step, Transition


def in_transition_order(
    steps: Sequence[Step], transitions: Iterable[Transition], starts: Iterable[str] = ()
) -> list[Step]:
    """Each step after those that lead to it, with ties in file order. A loop is listed from where it is entered."""
    position = {step.id: index for index, step in enumerate(steps)}
    following: list[list[int]] = [[] for _ in steps]
    for transition in transitions:
        # A junction stands between the two ends, which keeps the edges linear in number.
        for source in transition.sources:
            following[position[source]].append(len(following))
        following.append([position[target] for target in transition.targets])

    entered = {node for targets in following for node in targets}
    entries = [position[start] for start in starts if start in position]
    entries += [node for node in range(len(steps)) if node not in entered]
    # A loop that nothing enters has no entry. Of the roots that a search needs, later ones are further upstream.
    roots, _ = _search(following, [*entries, *range(len(steps))])
    _, forward = _search(following, [*entries, *reversed(roots)])
    return [steps[node] for node in _earliest_first(forward, len(steps))]


def _search(following: list[list[int]], candidates: list[int]) -> tuple[list[int], list[list[int]]]:
    """Depth first, without recursion: the roots that were used, and the edges less those that close a loop."""
    roots: list[int] = []
    forward: list[list[int]] = [[] for _ in following]
    seen: set[int] = set()
    for root in candidates:
        if root in seen:
            continue
        roots.append(root)
        seen.add(root)
        on_path, stack = {root}, [(root, iter(following[root]))]
        while stack:
            node, targets = stack[-1]
            target = next(targets, None)
            if target is None:
                on_path.remove(stack.pop()[0])
            elif target not in on_path:
                forward[node].append(target)
                if target not in seen:
                    seen.add(target)
                    on_path.add(target)
                    stack.append((target, iter(following[target])))
    return roots, forward


def _earliest_first(forward: list[list[int]], step_count: int) -> list[int]:
    waiting_for = [0] * len(forward)
    for targets in forward:
        for target in targets:
            waiting_for[target] += 1
    # Junctions go first, so that they never hold back a step that is ready.
    ready = [(node < step_count, node) for node, count in enumerate(waiting_for) if not count]
    heapq.heapify(ready)
    order = []
    while ready:
        is_step, node = heapq.heappop(ready)
        if is_step:
            order.append(node)
        for target in forward[node]:
            waiting_for[target] -= 1
            if not waiting_for[target]:
                heapq.heappush(ready, (target < step_count, target))
    return order
