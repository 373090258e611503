"""Declared renames: which of them carry history from a parent to its child, and which are mistakes."""

from dataclasses import dataclass, field, replace

from pilot.core.phrases import listed
from pilot.core.stepids.definitions import Finding, Rename, WorkflowDef, quoted
from pilot.core.stepids.hashes import comparable
from pilot.core.stepids.hints import guess_renames

_NAMED_STEPS = 5


@dataclass
class ResolvedRenames:
    renamed: dict[str, str] = field(default_factory=dict)  # the parent's id: the child's
    errors: list[Finding] = field(default_factory=list)
    warnings: list[Finding] = field(default_factory=list)


def resolve_renames(parent: WorkflowDef, child: WorkflowDef) -> ResolvedRenames:
    before, after = set(parent.step_ids), set(child.step_ids)
    resolved = ResolvedRenames()
    if not before:
        if child.renames:
            resolved.warnings.append(Finding("idle_rename", "renames have no effect: there are no earlier steps"))
        return resolved

    # An id that both versions have is renamed only if its body shows that it was, as when steps are renumbered.
    moved = set(guess_renames(*comparable(parent, child), {}).items()) if child.renames else set()
    # A declaration may stay in the file once it has done its work.
    inherited, removed = set(parent.renames), before - after
    declared = [
        rename
        for rename in dict.fromkeys(child.renames)
        if rename not in inherited
        or (rename.old in removed and rename.new not in before)
        or (rename.old, rename.new) in moved
    ]
    claimed: set[str] = set()
    unclaimed = set(removed)
    meant = _Meant(parent, child, declared, moved)
    for rename in sorted(_join_chains(declared, before | after), key=lambda each: each.old not in before):
        if rename.old not in before and rename.new in claimed:
            continue  # one of the step's earlier ids
        # One that names nothing is a slip of the pen only if there is a step that it could have meant.
        if rename.old not in before and (rename.new in before or not unclaimed):
            message = f"the rename of {quoted(rename.old)} has no effect, as the parent has no such step"
            resolved.warnings.append(Finding("idle_rename", message))
        elif error := _find_mistake(
            rename, before, after, resolved.renamed, claimed, (rename.old, rename.new) in moved
        ):
            resolved.errors.append(replace(error, message=error.message + meant.hint_for(rename)))
        else:
            resolved.renamed[rename.old] = rename.new
            claimed.add(rename.new)
            unclaimed.discard(rename.old)
    return resolved


class _Meant:
    """What a mistyped id could stand for. Bodies tell, or else which steps are left over; never its spelling."""

    def __init__(
        self, parent: WorkflowDef, child: WorkflowDef, declared: list[Rename], moved: set[tuple[str, str]]
    ) -> None:
        self._before, self._after = set(parent.step_ids), set(child.step_ids)
        self._new_of, self._old_of = dict(moved), {new: old for old, new in moved}
        not_gone = self._after | {rename.old for rename in declared}
        not_come = self._before | {rename.new for rename in declared}
        self._gone = [step_id for step_id in parent.step_ids if step_id not in not_gone]
        self._come = [step_id for step_id in child.step_ids if step_id not in not_come]

    def hint_for(self, rename: Rename) -> str:
        if rename.old not in self._before:
            guess, left_over, verb = self._old_of.get(rename.new), self._gone, "removes"
        elif rename.new not in self._after:
            guess, left_over, verb = self._new_of.get(rename.old), self._come, "adds"
        else:
            return ""
        if guess or len(left_over) == 1:
            return f". Did you mean {quoted(guess or left_over[0])}?"
        return f". This version {verb} {listed(left_over, _NAMED_STEPS, quoted)}" if left_over else ""


def _join_chains(declared: list[Rename], known: set[str]) -> list[Rename]:
    """Makes a -> b and b -> c into a -> c, when b is the id of a version that lies between the two compared."""
    onward = {rename.old: rename for rename in declared if rename.old not in known}
    joined, used = [], set()
    for rename in declared:
        if rename.old in known:
            last = rename
            while last.new in onward:
                last = onward.pop(last.new)
                used.add(last)
            joined.append(Rename.of(rename.old, last.new))
    return joined + [rename for rename in declared if rename.old not in known and rename not in used]


def _find_mistake(
    rename: Rename, before: set[str], after: set[str], renamed: dict[str, str], claimed: set[str], has_moved: bool
) -> Finding | None:
    old, new = quoted(rename.old), quoted(rename.new)
    if rename.old not in before:
        rule, cause = "unknown_rename", f"the parent has no step {old}"
    elif rename.new not in after:
        rule, cause = "unknown_rename", f"this version has no step {new}"
    elif rename.old in after and not has_moved:
        rule, cause = "duplicate_rename", f"{old} is still a step, and keeps its own history"
    elif rename.new in before and not has_moved:
        rule, cause = "duplicate_rename", f"{new} was a step already, and keeps its own history"
    elif rename.old in renamed:
        rule, cause = "duplicate_rename", f"{old} is also renamed to {quoted(renamed[rename.old])}"
    elif rename.new in claimed:
        rule, cause = "duplicate_rename", f"another step is also renamed to {new}"
    else:
        return None
    return Finding(rule, f"{old} cannot be renamed to {new}: {cause}")
