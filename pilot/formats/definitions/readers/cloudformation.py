"""Finds the state machines in a SAM or CloudFormation template, for the Step Functions reader."""

from typing import Any, NamedTuple

from pilot.formats.definitions.syntaxes.json import parse_json_definition, require_few_nodes
from pilot.formats.definitions.tree import Table, as_list, as_table, fingerprint
from pilot.formats.errors import UnreadableError

_TYPES = ("AWS::Serverless::StateMachine", "AWS::StepFunctions::StateMachine")


class StateMachine(NamedTuple):
    name: str  # its logical id
    definition: Table
    settings: dict[str, Any]  # its other properties


def machine_resources(template: Table) -> list[tuple[str, Table]]:
    resources = as_table(template.get("Resources")).entries()
    return [(name, resource) for name, resource in resources if as_table(resource).get("Type") in _TYPES]


def state_machines(template: Table) -> list[StateMachine]:
    found = [(name, resource.table("Properties")) for name, resource in machine_resources(template)]
    texts = [_as_text(properties.get("DefinitionString", "")) for _, properties in found]
    require_few_nodes("\n".join(texts))
    machines = []
    for (name, properties), text in zip(found, texts, strict=True):
        definition = _parsed(text, properties.line) if text else properties.table("Definition")
        if "States" not in definition:
            cause = "has a state machine whose `States` are elsewhere; give the file that `DefinitionUri` names"
            raise UnreadableError("external_definition", cause, line=properties.line)
        machines.append(StateMachine(name, definition, properties.without("Definition", "DefinitionString")))
    return machines


def _as_text(value: Any) -> str:
    """Works out `Sub` and `Join`, short or long. What is known only on deployment becomes a placeholder."""
    match value:
        case str() if not value.startswith("!") or value.startswith("!Sub "):
            return value.removeprefix("!Sub ")
        case {"Fn::Sub": [text, *_]} | {"Fn::Sub": text} | [text, _, "!", "!Sub"]:
            return _as_text(text)
        case {"Fn::Join": [str(glue), parts]} | [str(glue), parts, "!", "!Join"] if len(glue) <= 2:
            return glue.join(map(_as_text, as_list(parts)))
    return f"${{{fingerprint(value)[:8].hex()}}}"


def _parsed(text: str, line: int | None) -> Table:
    try:
        definition = as_table(parse_json_definition(text).documents[0])
    except UnreadableError as refusal:
        raise UnreadableError(refusal.rule, f"in `DefinitionString`, {refusal.finding}", line=line) from None
    _place(definition, line)
    return definition


def _place(value: Any, line: int | None) -> None:
    """A line within the string is not the file's."""
    if isinstance(value, Table):
        value.line = line
        value = [item for _, item in value.entries()]
    for item in value if isinstance(value, list) else ():
        _place(item, line)
