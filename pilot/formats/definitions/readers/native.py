"""pilot's own format, in YAML, JSON or TOML."""

from typing import Any

from pilot.formats.definitions.builder import DefinitionBuilder
from pilot.formats.definitions.tree import Parsed, Table, as_boolean, as_list, as_table, is_null, line_of
from pilot.formats.errors import UnreadableError

SHAPE = "a top-level `steps`"


def recognizes(document: Any) -> bool:
    return "steps" in as_table(document)


def read(parsed: Parsed, builder: DefinitionBuilder) -> None:
    document: Table = parsed.documents[0]
    builder.workflow = _optional(document, "workflow") or _optional(document, "workflow_ref")
    builder.label = _optional(document, "version")
    builder.rewrite = _marker(document)

    steps = [as_table(step) for step in document.sequence("steps")]
    step_ids = [
        builder.add_step(step.one("id"), step.without("id", "depends_on", "renamed_from"), step.line, step.get("title"))
        for step in steps
    ]
    for step, step_id in zip(steps, step_ids, strict=True):
        if step_id is None:
            continue
        for source in _references(step, "depends_on", builder):
            builder.connect([source], [step_id], step.line)
        for old in as_list(step.one("renamed_from")):
            builder.declare_rename(old, step_id, step.line)
    transitions = document.sequence("transitions")
    for transition in transitions:
        if not isinstance(transition, Table) or not {"from", "to"} <= transition.keys():
            raise UnreadableError(
                "invalid_transition", "each transition needs `from` and `to`", line=line_of(transition)
            )
        sources, targets = (_references(transition, end, builder) or [None] for end in ("from", "to"))
        terms = transition.without("from", "to", "when")
        builder.connect(sources, targets, transition.line, transition.get("when"), condition=terms)

    builder.outside = document.without("steps", "transitions", "version", "rewrite")
    # Ids and the label count as text, so that quoting one changes nothing.
    builder.content = [
        builder.outside,
        str(builder.label) if isinstance(builder.label, str) else builder.label,
        str(builder.rewrite),
        [_with_ids_as_text(step, builder, "id", "depends_on", "renamed_from") for step in steps],
        [_with_ids_as_text(transition, builder, "from", "to") for transition in transitions],
    ]


def _optional(document: Table, key: str) -> Any:
    return None if is_null(value := document.one(key)) else value


def _marker(document: Table) -> bool:
    value = _optional(document, "rewrite")
    if value is not None and as_boolean(value) is None:
        raise UnreadableError("invalid_marker", "`rewrite` must be true or false, without quotes")
    return bool(as_boolean(value))


def _references(table: Table, key: str, builder: DefinitionBuilder) -> list[Any]:
    """An unquoted `null` names the step of that id if there is one, and otherwise nothing."""
    value = table.get(key)
    return [value] if isinstance(value, str) and value in builder else as_list(value)


def _with_ids_as_text(table: Table, builder: DefinitionBuilder, *keys: str) -> dict[str, Any]:
    given = {key: _references(table, key, builder) for key in keys}
    as_text = {key: [str(each) if isinstance(each, str) else each for each in ids] for key, ids in given.items()}
    return {**table, **as_text}
