"""AWS Step Functions (Amazon States Language), in JSON or YAML, alone or in a SAM or CloudFormation template."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from pilot.formats.definitions.builder import DefinitionBuilder
from pilot.formats.definitions.readers import cloudformation
from pilot.formats.definitions.tree import Parsed, Table, as_list, as_table

SHAPE = "a top-level `States`, or a state machine among `Resources`"

_BRANCHING = ("Choices", "Catch")
_NESTING = ("Branches", "Iterator", "ItemProcessor")

_Naming = Callable[[Any], Any]  # from a state's name to its StepId


def recognizes(document: Any) -> bool:
    return "States" in as_table(document) or bool(cloudformation.machine_resources(as_table(document)))


def read(parsed: Parsed, builder: DefinitionBuilder) -> None:
    document: Table = parsed.documents[0]
    if "States" in document:
        builder.content, builder.outside = document.without("Comment"), document.without("Comment", "States")
        _read_machine(document, lambda name: name, builder)
        return
    machines = cloudformation.state_machines(document)
    builder.workflow = machines[0].name if len(machines) == 1 else None
    builder.content = {each.name: [each.settings, each.definition.without("Comment")] for each in machines}
    builder.outside = {each.name: [each.settings, each.definition.without("Comment", "States")] for each in machines}
    users = Counter(name for machine in machines for name in set(_state_names(machine.definition)))

    def step_id(machine: str, name: Any) -> Any:
        return f"{machine}/{name}" if isinstance(name, str) and users[name] > 1 else name

    for machine in machines:
        _read_machine(machine.definition, partial(step_id, machine.name), builder)


def _state_names(machine: Table) -> Iterator[str]:
    for name, state in machine.table("States").items():
        yield name
        for nested in _nested(as_table(state)):
            yield from _state_names(nested)


def _nested(state: Table) -> list[Table]:
    return [as_table(nested) for key in _NESTING for nested in as_list(state.one(key))]


def _read_machine(machine: Table, id_of: _Naming, builder: DefinitionBuilder) -> None:
    if isinstance(comment := machine.get("Comment"), str):
        builder.read_directives(comment, None)
    if isinstance(start := machine.get("StartAt"), str):
        builder.starts.append(id_of(start))
        builder.connect([], [id_of(start)], None)
    _read_states(machine, id_of, builder)


def _read_states(machine: Table, id_of: _Naming, builder: DefinitionBuilder) -> list[str]:
    """Returns the states at which it ends well."""

    def connect(step_id: str | None, holder: Table, key: str, when: str = "", condition: Any = None) -> None:
        if key in holder:
            builder.connect([step_id] if step_id else [], [id_of(holder[key])], holder.line, when, condition=condition)

    last_steps = []
    for name, value in machine.table("States").entries():
        state = as_table(value)
        step_id = builder.add_step(id_of(name), _own_keys(state), state.line)
        branch_ends = []
        for nested in _nested(state):
            connect(step_id, nested, "StartAt", "start")
            branch_ends += _read_states(nested, id_of, builder)
        builder.end_with(step_id, branch_ends)
        connect(step_id, state, "Next")
        for rule in map(as_table, as_list(state.get("Choices"))):
            connect(step_id, rule, "Next", "choice", rule.without("Next", "Comment", "Assign", "Output"))
        for rule in map(as_table, as_list(state.get("Catch"))):
            connect(step_id, rule, "Next", "catch", rule.get("ErrorEquals"))
        connect(step_id, state, "Default", "default")
        if step_id and "Next" not in state and state.get("Type") not in ("Choice", "Fail"):
            last_steps.append(step_id)
    return last_steps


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
