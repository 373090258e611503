"""The exact text that marks a rewrite or declares a rename, in each format."""

from pilot.core.stepids.definitions import DefinitionFormat, Rename, Syntax, WorkflowDef, quoted

_ASSIGNMENTS = {Syntax.JSON: '"{}": {}', Syntax.TOML: "{} = {}"}


def how_to_mark_rewrite(definition: WorkflowDef) -> str:
    if definition.format is DefinitionFormat.NATIVE:
        return f"add at the top of the file: {_assignment(definition, 'rewrite', 'true')}"
    return _as_comment(definition, "pilot: rewrite")


def how_to_declare(rename: Rename, definition: WorkflowDef) -> str:
    if definition.format is DefinitionFormat.NATIVE:
        return f"add to that step: {_assignment(definition, 'renamed_from', quoted(rename.old))}"
    return _as_comment(definition, f"pilot: renamed {quoted(rename.old)} -> {quoted(rename.new)}")


def explain_hint(hint: Rename, definition: WorkflowDef) -> str:
    return (
        f"{quoted(hint.new)} looks like {quoted(hint.old)} under a new id. "
        f"To carry its history, {how_to_declare(hint, definition)}"
    )


def explain_missed_hint(hint: Rename) -> str:
    """Once a version is in effect, it is too late for `explain_hint`'s advice."""
    return (
        f"{quoted(hint.new)} looks like {quoted(hint.old)} under a new id. Its history was not carried over, "
        "as the version that changed the id declared no rename. An approver can still do so, on its page."
    )


def _assignment(definition: WorkflowDef, key: str, value: str) -> str:
    return _ASSIGNMENTS.get(definition.syntax, "{}: {}").format(key, value)


def _as_comment(definition: WorkflowDef, directive: str) -> str:
    if definition.format is DefinitionFormat.ASL:
        return f"add to the top Comment: {_assignment(definition, 'Comment', quoted(directive))}"
    if definition.format is DefinitionFormat.BPMN:
        escaped = directive.replace("--", r"-\u002d")  # XML allows no double hyphen in a comment
        return f"add below the XML declaration: <!-- {escaped} -->"
    return f"add the line: # {directive}"
