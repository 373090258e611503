"""AWS Step Functions (Amazon States Language), in JSON or YAML."""

from typing import Any

from pilot.formats.definitions.builder import DefinitionBuilder
from pilot.formats.definitions.tree import Parsed, Table, as_list, as_table

SHAPE = "a top-level `States`"

_BRANCHING = {"Choices": "choice", "Catch": "catch"}
_NESTING = ("Branches", "Iterator", "ItemProcessor")


def recognizes(document: Any) -> bool:
    return "States" in as_table(document)


def read(parsed: Parsed, builder: DefinitionBuilder) -> None:
    machine: Table = parsed.documents[0]
    if isinstance(comment := machine.get("Comment"), str):
        builder.read_directives(comment, None)
    if isinstance(start := machine.get("StartAt"), str):
        builder.starts.append(start)
        builder.connect([], [start], None)
    builder.content = machine.without("Comment")
    _read_states(machine, builder)


def _read_states(machine: Table, builder: DefinitionBuilder) -> None:
    for name, value in machine.table("States").entries():
        state = as_table(value)
        step_id = builder.add_step(name, _own_keys(state), state.line)
        sources = [step_id] if step_id else []
        for key in _NESTING:
            for nested in map(as_table, as_list(state.one(key))):
                _connect(sources, nested, "StartAt", "start", builder)
                _read_states(nested, builder)
        _connect(sources, state, "Next", "", builder)
        for key, when in _BRANCHING.items():
            for rule in as_list(state.get(key)):
                _connect(sources, as_table(rule), "Next", when, builder)
        _connect(sources, state, "Default", "default", builder)


def _connect(sources: list[str], holder: Table, key: str, when: str, builder: DefinitionBuilder) -> None:
    if key in holder:
        builder.connect(sources, [holder[key]], holder.line, when)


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
