"""AWS Step Functions (Amazon States Language), in JSON or YAML."""

from typing import Any

from pilot.formats.definitions.draft import Draft
from pilot.formats.definitions.tree import Parsed, Table, as_list, as_table

SHAPE = "a top-level `States`"

_BRANCHING = {"Choices": "choice", "Catch": "catch"}
_NESTING = ("Branches", "Iterator", "ItemProcessor")


def recognizes(document: Any) -> bool:
    return "States" in as_table(document)


def read(parsed: Parsed, draft: Draft) -> None:
    machine: Table = parsed.documents[0]
    if isinstance(comment := machine.get("Comment"), str):
        draft.read_directives(comment, None)
    if isinstance(start := machine.get("StartAt"), str):
        draft.starts.append(start)
        draft.connect([], [start], None)
    draft.content = machine.without("Comment")
    _read_states(machine, draft)


def _read_states(machine: Table, draft: Draft) -> None:
    for name, value in machine.table("States").entries():
        state = as_table(value)
        step_id = draft.add_step(name, _own_keys(state), state.line)
        sources = [step_id] if step_id else []
        for key in _NESTING:
            for nested in map(as_table, as_list(state.one(key))):
                _connect(sources, nested, "StartAt", "start", draft)
                _read_states(nested, draft)
        _connect(sources, state, "Next", "", draft)
        for key, when in _BRANCHING.items():
            for rule in as_list(state.get(key)):
                _connect(sources, as_table(rule), "Next", when, draft)
        _connect(sources, state, "Default", "default", draft)


def _connect(sources: list[str], holder: Table, key: str, when: str, draft: Draft) -> None:
    if key in holder:
        draft.connect(sources, [holder[key]], holder.line, when)


def _own_keys(state: Table) -> dict[str, Any]:
    """Conditions and settings are the state's own. Where they lead, and the states nested in it, are not."""
    body = state.without("Next", "End", "Default", *_NESTING)
    for key in _BRANCHING:
        if key in body:
            body[key] = [as_table(rule).without("Next") for rule in as_list(state[key])]
    for key in _NESTING:
        settings = [as_table(nested).without("StartAt", "States") for nested in as_list(state.get(key))]
        if any(settings):
            body[key] = [setting for setting in settings if setting]
    return body
