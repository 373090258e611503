"""pilot's own format, in YAML, JSON or TOML."""

from typing import Any

from pilot.formats.definitions.draft import Draft
from pilot.formats.definitions.tree import Parsed, Table, as_boolean, as_list, as_table, is_null, line_of, unreadable

SHAPE = "a top-level `steps`"


def recognizes(document: Any) -> bool:
    return "steps" in as_table(document)


def read(parsed: Parsed, draft: Draft) -> None:
    document: Table = parsed.documents[0]
    draft.workflow = _optional(document, "workflow") or _optional(document, "workflow_ref")
    draft.label = _optional(document, "version")
    draft.rewrite = _marker(document)

    steps = [as_table(step) for step in document.sequence("steps")]
    step_ids = [
        draft.add_step(step.one("id"), step.without("id", "depends_on", "renamed_from"), step.line, step.get("title"))
        for step in steps
    ]
    for step, step_id in zip(steps, step_ids, strict=True):
        if step_id is None:
            continue
        for source in _references(step, "depends_on", draft):
            draft.connect([source], [step_id], step.line)
        for old in as_list(step.one("renamed_from")):
            draft.declare_rename(old, step_id, step.line)
    transitions = document.sequence("transitions")
    for transition in transitions:
        if not isinstance(transition, Table) or not {"from", "to"} <= transition.keys():
            raise unreadable("invalid_transition", "each transition needs `from` and `to`", line_of(transition))
        sources, targets = (_references(transition, end, draft) or [None] for end in ("from", "to"))
        draft.connect(sources, targets, transition.line, transition.get("when"))

    # Ids and the label count as text, so that quoting one changes nothing.
    draft.content = [
        document.without("steps", "transitions", "version", "rewrite"),
        str(draft.label) if isinstance(draft.label, str) else draft.label,
        str(draft.rewrite),
        [_with_ids_as_text(step, draft, "id", "depends_on", "renamed_from") for step in steps],
        [_with_ids_as_text(transition, draft, "from", "to") for transition in transitions],
    ]


def _optional(document: Table, key: str) -> Any:
    return None if is_null(value := document.one(key)) else value


def _marker(document: Table) -> bool:
    value = _optional(document, "rewrite")
    if value is not None and as_boolean(value) is None:
        raise unreadable("invalid_marker", "`rewrite` must be true or false, without quotes")
    return bool(as_boolean(value))


def _references(table: Table, key: str, draft: Draft) -> list[Any]:
    """An unquoted `null` names the step of that id if there is one, and otherwise nothing."""
    value = table.get(key)
    return [value] if isinstance(value, str) and value in draft else as_list(value)


def _with_ids_as_text(table: Table, draft: Draft, *keys: str) -> dict[str, Any]:
    given = {key: _references(table, key, draft) for key in keys}
    as_text = {key: [str(each) if isinstance(each, str) else each for each in ids] for key, ids in given.items()}
    return {**table, **as_text}
