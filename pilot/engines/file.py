"""Reads a file of sources."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pilot.core.errors import Problem, RefusedError
from pilot.core.validation.base import Record
from pilot.engines.registry import ENGINES
from pilot.engines.settings import Pick, Pipeline, Source
from pilot.formats.toml_files import key_path, parse_toml, read_text, under

_SECRETS = {"password": "password_env", "token": "token_env", "api_key": "token_env"}


def load_sources(path: Path, option: str | None = None) -> dict[str, Source]:
    """By name. A refusal lists each fault under its key, with no value. `option` stands for the file in it."""
    document = parse_toml(read_text(path, option), option)
    tables = document.get("sources")
    if document.keys() != {"sources"} or not isinstance(tables, dict) or not tables:
        raise RefusedError("no_sources", "must hold tables such as [sources.old], and nothing else", option)
    sources, problems = {}, []
    for name, table in tables.items():
        try:
            sources[name] = _source(name, table)
        except RefusedError as refusal:
            problems += under(key_path("sources", name), refusal)
    if problems:
        raise RefusedError.of(problems)
    return sources


def _source(name: str, table: Any) -> Source:
    if not isinstance(table, dict):
        raise RefusedError("not_an_object", "must be a table such as [sources.old]")
    engine = str(table.get("engine")).lower()
    if engine not in ENGINES:
        raise RefusedError("unknown_value", f"must be one of {', '.join(ENGINES)}", "engine")
    for key, instead in _SECRETS.items():
        if key in table:
            raise RefusedError("secret_in_file", f"belongs in an environment variable, named by `{instead}`", key)
    if "name" in table:
        raise RefusedError("unknown_key", "is not a known key", "name")
    if problems := list(_inner_problems(table)):
        raise RefusedError.of(problems)
    return ENGINES[engine].settings.model_validate(table | {"name": name, "engine": engine})


def _inner_problems(table: dict[str, Any]) -> Iterator[Problem]:
    """A record's refusal leaves out the keys of mappings. Here they are the author's own, and show the way."""
    for kind, record in (("fields", Pick), ("tags", Pick), ("pipelines", Pipeline)):
        for name, inner in table[kind].items() if isinstance(table.get(kind), dict) else ():
            try:
                _check(record, inner)
            except RefusedError as refusal:
                yield from under(key_path(kind, name), refusal)


def _check(record: type[Record], table: Any) -> None:
    if isinstance(table, dict) and (problems := list(_inner_problems(table))):
        raise RefusedError.of(problems)
    record.model_validate(table)
