"""Reads a form or a query string into a record, so that the record's own rules validate it."""

from contextlib import suppress
from functools import cache
from typing import Any, TypeVar
from urllib.parse import urlencode

from django.http import QueryDict

from pilot.core.validation.base import Record

R = TypeVar("R", bound=Record)

_BOOLEANS = {"on": True, "true": True, "1": True, "off": False, "false": False, "0": False}


def read_record(model: type[R], data: QueryDict, **given: Any) -> R:
    """Blank inputs count as absent, and keys that the record lacks are ignored. `given` values win."""
    return model.model_validate({**typed_values(model, data), **given})


def typed_values(model: type[Record], data: QueryDict) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for name, types in _json_types(model).items():
        texts = [text for text in data.getlist(name) if text.strip()]
        if not texts:
            continue
        if "array" in types:
            values[name] = [item for text in texts for item in text.replace(",", " ").split()]
        else:
            values[name] = _typed(name, texts[-1], types)
    return values


def _typed(name: str, text: str, types: frozenset[str]) -> Any:
    if "password" in name or name.startswith("step"):  # their spaces are part of them
        return text
    text = text.strip()
    if "boolean" in types:
        return _BOOLEANS.get(text.lower(), text)
    for kind, parse in (("integer", int), ("number", float)):
        if kind in types:
            with suppress(ValueError):
                return parse(text)
    return text


@cache
def _json_types(model: type[Record]) -> dict[str, frozenset[str]]:
    properties = model.model_json_schema()["properties"]
    return {
        name: frozenset(option.get("type", "string") for option in schema.get("anyOf", [schema]))
        for name, schema in properties.items()
    }


def query_string(query: Record, **changes: Any) -> str:
    """A validated query as a query string. Links are built from this, never from what was typed."""
    values = {**query.model_dump(mode="json", exclude_defaults=True), **changes}
    return urlencode({name: value for name, value in values.items() if value not in (None, "", [])}, doseq=True)


def sent_revision(form: QueryDict) -> dict[str, str]:
    """For a patch that is put together from a form."""
    return {"revision": form.get("revision", "")}
