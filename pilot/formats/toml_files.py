"""A TOML file that a person keeps. A refusal names the key or the line, and never a value."""

import json
import tomllib
from pathlib import Path
from typing import Any

from pilot.core.errors import Problem, RefusedError
from pilot.formats.reports.keys import shown
from pilot.formats.slips import toml_fault

MAX_BYTES = 2**20
_TOO_LARGE = "is larger than 1 MiB"


def read_text(path: Path, option: str | None) -> str:
    """`option` stands for the file in a refusal."""
    try:
        with path.expanduser().open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) <= MAX_BYTES:
            return data.decode(json.detect_encoding(data))
        cause = _TOO_LARGE
    except OSError as error:
        cause = f"cannot be read: {error.strerror}"
    except UnicodeDecodeError:
        cause = "is not UTF-8; save it as UTF-8"
    raise _unreadable(cause, option)


def parse_toml(text: str, option: str | None) -> dict[str, Any]:
    if len(text) > MAX_BYTES:
        raise _unreadable(_TOO_LARGE, option)
    text = text.removeprefix("\ufeff")
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        line, fault = toml_fault(error, text)
        cause = f"is not valid TOML in line {line}: {fault}"
    except (ValueError, RecursionError):
        cause = "is not valid TOML: a number is too long, or values are nested too deeply"
    raise _unreadable(cause, option)


def key_path(*names: str) -> str:
    return ".".join(shown(name, "NAME") for name in names)


def under(key: str, refusal: RefusedError) -> list[Problem]:
    return [Problem(f"{key}.{one.field}" if one.field else key, one.rule, one.message) for one in refusal.problems]


def _unreadable(cause: str, option: str | None) -> RefusedError:
    return RefusedError("unreadable_file", cause if option else f"the file {cause}", option)
