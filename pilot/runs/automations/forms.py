"""The settings form. It starts from the values in force, and only what then differs from the inherited ones is set."""

import json
import re
from typing import Any

from django.http import QueryDict

from pilot.core.errors import RefusedError
from pilot.core.readiness.loosening import shown
from pilot.core.settings import ComparisonSettings, patched, resolved
from pilot.web.inputs import typed_values

Layer = dict[str, Any]
_ARROW = r"=>|->|→|=(?!>)|:\s"
_TRANSLATION = re.compile(rf"\s*([^\s=][^=]*?)\s*(?:{_ARROW})\s*([^\s=][^=]*?)\s*")
_STEP = r'"(?:[^"\\]|\\.)*"|[^\s"=](?:[^"=]*[^\s"=])?'  # a StepId that is not this plain goes in JSON's quotes
_PAIR = re.compile(rf"({_STEP})\s*=\s*({_STEP})")
_LONGEST_LINE = 5000


def form_inputs(above: Layer, own: Layer) -> dict[str, dict[str, Any]]:
    """By setting. `above` is the layer that `own` inherits from."""
    inherited, in_force = (resolved(*layers).model_dump(mode="json") for layers in ([above], [above, own]))
    return {
        name: {
            "name": name,
            "value": _as_typed(name, in_force[name]),
            "is_own": name in own,
            "inherited": shown(name, inherited[name]),
        }
        for name in ComparisonSettings.model_fields
    }


def form_patch(form: QueryDict, above: Layer, own: Layer) -> Layer:
    """A blank is inherited, but for the settings that are empty by default."""
    typed: Layer = ({"varying": []} if "varying" in form else {}) | typed_values(ComparisonSettings, form)
    if "status_map" in form:
        typed["status_map"] = _status_map(form.get("status_map", ""))
    if "step_map" in form:
        typed["step_map"] = _step_map(form.get("step_map", ""))
    typed = patched({}, {name: value for name, value in typed.items() if name not in form.getlist("inherit")})
    in_force, inherited = (resolved(*layers).model_dump(mode="json") for layers in ([above, own], [above]))
    return {
        name: typed[name] if name in typed and not _are_alike(typed[name], inherited[name]) else None
        for name in ComparisonSettings.model_fields
        if name in form and not (name in typed and _are_alike(typed[name], in_force[name]))
    }


def _are_alike(one: Any, other: Any) -> bool:
    return set(one) == set(other) if isinstance(one, list) else bool(one == other)


def _as_typed(name: str, value: Any) -> Any:
    if name == "step_map":
        return "\n".join(" = ".join(json.dumps(one, ensure_ascii=False) for one in pair) for pair in value.items())
    if isinstance(value, dict):
        return "\n".join(f"{old} = {new}" for old, new in value.items())
    return " ".join(value) if isinstance(value, list) else value


def _step_map(text: str) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if not line:
            continue
        found = _PAIR.fullmatch(line) if len(line) <= _LONGEST_LINE else None
        try:
            shadow, current = (json.loads(one) if one[0] == '"' else one for one in (found.groups() if found else ()))
        except ValueError:
            message = f"line {number} must read SHADOW = CURRENT, with double quotes around an id that holds ="
            raise RefusedError("invalid_line", message, "step_map") from None
        if pairs.setdefault(shadow, current) != current:
            raise RefusedError("ambiguous", f"line {number} gives a step a second pair", "step_map")
    return pairs


def _status_map(text: str) -> dict[str, str]:
    translations: dict[str, str] = {}
    for number, line in enumerate(text.splitlines(), 1):
        # A status may hold a comma, so only a line with several arrows is several translations.
        parts = re.split("[,;]", line) if len(re.findall(_ARROW, line)) > 1 else [line]
        for part in filter(str.strip, parts):
            found = _TRANSLATION.fullmatch(part) if len(line) <= _LONGEST_LINE and len(part) <= 500 else None
            if not found or re.search(_ARROW, found[2]):
                raise RefusedError("invalid_line", f"line {number} must read REPORTED = JUDGED", "status_map")
            if translations.setdefault(found[1], found[2]) != found[2]:
                raise RefusedError("ambiguous", f"line {number} gives a status a second translation", "status_map")
    return translations
