"""JSON, with the line of each object, repeated keys, and the unquoted placeholders of deployment templates."""

import json
import re
from typing import Any

from pilot.core.stepids.definitions import Syntax
from pilot.formats.definitions.syntaxes.placeholders import PLACEHOLDER, explain_logic
from pilot.formats.definitions.tree import MAX_DEPTH, MAX_NODES, NotText, Parsed, Table, too_deep, too_many_nodes
from pilot.formats.errors import UnreadableError
from pilot.formats.slips import explain_slip

_STRING = r'"(?:[^"\\\n]++|\\.)*+"?'
_STRING_OR_PLACEHOLDER = re.compile(f"{_STRING}|({PLACEHOLDER.pattern})")
_STRINGS = re.compile(_STRING)
_STRUCTURE = re.compile(r"[][{}]|\n+")


def parse_json_definition(source: str) -> Parsed:
    require_few_nodes(source)
    text = source
    if "${" in text or "{{" in text:
        text = _STRING_OR_PLACEHOLDER.sub(lambda found: json.dumps(found[1]) if found[1] else found[0], text)
    lines = iter(_object_lines(text))

    def table(pairs: list[tuple[str, Any]]) -> Table:
        return Table([(key, _spelled(value)) for key, value in pairs], next(lines, None))

    try:
        document = json.loads(
            text, object_pairs_hook=table, parse_int=NotText, parse_float=NotText, parse_constant=NotText
        )
    except json.JSONDecodeError as error:
        cause = f"is not valid JSON: {error.msg.removesuffix(' at')} at column {error.colno}"
        cause += explain_logic(source.split("\n")[max(error.lineno - 2, 0) : error.lineno])
        cause += explain_slip(text[error.pos : error.pos + 1])
        refusal = UnreadableError("invalid_json", cause, line=error.lineno)
    else:
        return Parsed(Syntax.JSON, [document])
    raise refusal


def require_few_nodes(text: str) -> None:
    """Each key or value but the first follows one of these marks, so they can be counted before any is built."""
    if _count_marks(text) > MAX_NODES and _count_marks(_STRINGS.sub("", text)) > MAX_NODES:
        raise too_many_nodes()


def _count_marks(text: str) -> int:
    return sum(map(text.count, ",:[{"))


def _object_lines(text: str) -> list[int]:
    """Where each object begins, in the order that they end, which is the order that the decoder reports them."""
    line, opened, lines = 1, [], []
    for mark in _STRUCTURE.findall(_STRINGS.sub("", text)):
        if mark[0] == "\n":
            line += len(mark)
        elif mark in "[{":
            opened.append(line)
            if len(opened) > MAX_DEPTH:
                raise too_deep(line)
        elif opened:
            start = opened.pop()
            if mark == "}":
                lines.append(start)
    return lines


def _spelled(value: Any) -> Any:
    if isinstance(value, list):
        return [_spelled(item) for item in value]
    return NotText(json.dumps(value)) if isinstance(value, bool) else value
