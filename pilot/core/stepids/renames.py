"""Declared renames: which of them carry history from a parent to its child, and which are mistakes."""

from dataclasses import dataclass, field

from pilot.core.stepids.definitions import Finding, Rename, WorkflowDef, quoted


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

    # A declaration may stay in the file once it has done its work.
    inherited, removed = set(parent.renames), before - after
    declared = [
        rename
        for rename in dict.fromkeys(child.renames)
        if rename not in inherited or (rename.old in removed and rename.new not in before)
    ]
    claimed: set[str] = set()
    for rename in _join_chains(declared, before | after):
        if error := _find_mistake(rename, before, after, resolved.renamed, claimed):
            resolved.errors.append(error)
        else:
            resolved.renamed[rename.old] = rename.new
            claimed.add(rename.new)
    return resolved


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
    rename: Rename, before: set[str], after: set[str], renamed: dict[str, str], claimed: set[str]
) -> Finding | None:
    old, new = quoted(rename.old), quoted(rename.new)
    if rename.old not in before:
        rule, cause = "unknown_rename", f"the parent has no step {old}"
        cause += "; only the version that changes an id can declare that" if rename.new in before else ""
    elif rename.new not in after:
        rule, cause = "unknown_rename", f"this version has no step {new}"
    elif rename.old in after:
        rule, cause = "duplicate_rename", f"{old} is still a step, and keeps its own history"
    elif rename.new in before:
        rule, cause = "duplicate_rename", f"{new} was a step already, and keeps its own history"
    elif rename.old in renamed:
        rule, cause = "duplicate_rename", f"{old} is also renamed to {quoted(renamed[rename.old])}"
    elif rename.new in claimed:
        rule, cause = "duplicate_rename", f"another step is also renamed to {new}"
    else:
        return None
    return Finding(rule, f"{old} cannot be renamed to {new}: {cause}")
