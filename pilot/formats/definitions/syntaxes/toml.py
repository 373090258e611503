"""TOML, with the line of each `[[steps]]` and `[[transitions]]` table."""

import re
import tomllib
from typing import Any

from pilot.core.stepids.definitions import Syntax
from pilot.formats.definitions.tree import (
    MAX_DEPTH,
    MAX_NODES,
    MAX_STEPS,
    NotText,
    Parsed,
    Table,
    too_deep,
    too_many_nodes,
    too_many_steps,
)
from pilot.formats.errors import UnreadableError
from pilot.formats.slips import toml_fault

_STRING_OR_COMMENT = re.compile(
    r'"""(?:[^"\\]++|\\[\s\S]|"(?!""))*+"{0,5}'
    r"|'''(?:[^']++|'(?!''))*+'{0,5}"
    r'|"(?:[^"\\\n]++|\\.)*+"?'
    r"|'[^'\n]*+'?"
    r"|#.*"
)
# The parser takes quadratic time over one long dotted key, so that is found beforehand.
_DEEP_KEY = re.compile(rf"(?:\.[^.\n=,]*+){{{MAX_DEPTH}}}")
_HEADER = re.compile(r"\s*\[\[\s*(steps|transitions)\s*\]\]")


def parse_toml(text: str) -> Parsed:
    headers = _header_lines(text)
    if len(headers["steps"]) > MAX_STEPS:
        raise too_many_steps()
    try:
        document = _convert(tomllib.loads(text, parse_float=NotText), 1)
    except tomllib.TOMLDecodeError as error:
        line, cause = toml_fault(error, text)
        refusal = UnreadableError("invalid_toml", f"is not valid TOML: {cause}", line=line)
    except RecursionError:
        refusal = too_deep()
    else:
        for key, lines in headers.items():
            if lines and len(lines) == len(document.get(key, ())):
                for table, line in zip(document[key], lines, strict=True):
                    table.line = line
        return Parsed(Syntax.TOML, [document])
    raise refusal


def _header_lines(text: str) -> dict[str, list[int]]:
    headers: dict[str, list[int]] = {"steps": [], "transitions": []}
    structure = _STRING_OR_COMMENT.sub(lambda found: "\n" * found[0].count("\n"), text)
    # Counted before any is built: a comma or a bracket adds a value, and `=` or a dot a key with its value.
    if sum(map(structure.count, ",[")) + 2 * sum(map(structure.count, "=.")) > MAX_NODES:
        raise too_many_nodes()
    for number, line in enumerate(structure.split("\n"), 1):
        if header := _HEADER.match(line):
            headers[header[1]].append(number)
        elif _DEEP_KEY.search(line):
            raise too_deep(number)
        elif len(line) > 1000 and re.search(r"(?<![\w])\w{1000}", line):
            raise UnreadableError("invalid_toml", "has a number or bare key of 1,000 characters or more", line=number)
    return headers


def _convert(value: Any, depth: int) -> Any:
    if isinstance(value, dict | list) and depth > MAX_DEPTH:
        raise too_deep()
    if isinstance(value, dict):
        return Table((key, _convert(item, depth + 1)) for key, item in value.items())
    if isinstance(value, list):
        return [_convert(item, depth + 1) for item in value]
    return value if isinstance(value, str) else NotText(str(value).lower())
