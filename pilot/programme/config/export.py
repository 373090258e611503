"""Writes projects and their automations as a config file. Applying it changes nothing."""

from collections import defaultdict
from typing import Any

import tomli_w

from pilot.access.selectors import visible_projects
from pilot.core.actor import Actor
from pilot.core.comparison.rules import ComparisonRule
from pilot.core.errors import RefusedError
from pilot.core.validation.invisible import INVISIBLE
from pilot.runs.automations.schemas import Tracking
from pilot.runs.automations.selectors import visible_automations
from pilot.runs.triage.selectors import visible_rules
from pilot.storage.transactions import read_snapshot

Table = dict[str, Any]


def export_config(actor: Actor, project_ref: str = "") -> str:
    projects = visible_projects(actor).filter(**({"ref": project_ref} if project_ref else {})).order_by("ref")
    rules: defaultdict[tuple[int, int | None], list[Table]] = defaultdict(list)
    sections: defaultdict[int, list[str]] = defaultdict(list)
    with read_snapshot():
        for rule in visible_rules(actor).filter(project__in=projects).order_by("pk"):
            rules[rule.project_id, rule.automation_id].append(rule_table(rule.rule, rule.reason))
        for project in projects:
            own = {"failure_categories": project.failure_categories, "rules": rules[project.pk, None]}
            sections[project.pk].append(_section(["projects", project.ref], project.defaults | _given(own)))
        for one in visible_automations(actor).filter(project__in=projects, is_sandbox=False).order_by("ref"):
            tracking = _given({name: getattr(one, name) for name in Tracking.model_fields})
            table = tracking | one.overrides | _given({"rules": rules[one.project_id, one.pk]})
            sections[one.project_id].append(_section(["projects", one.project.ref, "automations", one.ref], table))
    if project_ref and not sections:
        raise RefusedError("unknown_project", "is not a known project", "project_id")
    return "\n".join(section for own in sections.values() for section in own)


def rule_table(rule: ComparisonRule, reason: str) -> Table:
    """TOML has no null. In a pair, an empty text means the same."""
    table = rule.model_dump(mode="json", include=set(ComparisonRule.model_fields), exclude_defaults=True)
    if "pairs" in table:
        table["pairs"] = [["" if value is None else value for value in pair] for pair in table["pairs"]]
    return table | {"reason": reason}


def _given(values: Table) -> Table:
    return {name: value for name, value in values.items() if value}


def _section(path: list[str], table: Table) -> str:
    """Under a header of its own, with each key on one line, and each rule. tomli-w spells the keys and the values."""
    lines = [f"[{'.'.join(map(_key, path))}]"]
    for name, value in table.items():
        spelled = "".join(f"  {_value(rule)},\n" for rule in value) if name == "rules" else ""
        lines.append(f"rules = [\n{spelled}]" if spelled else f"{name} = {_value(value)}")
    return "\n".join(map(_visible, lines)) + "\n"


def _visible(toml: str) -> str:
    """Spelled out, as a command prints it, an invisible character would make another name. Escaped, it stays itself."""
    if not INVISIBLE.search(toml):
        return toml
    return "".join(letter if letter.isascii() else f"\\U{ord(letter):08X}" for letter in toml)


def _key(name: str) -> str:
    return tomli_w.dumps({name: 0}).removesuffix(" = 0\n")


def _value(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{_key(name)} = {_value(item)}' for name, item in value.items())} }}" if value else "{}"
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    return tomli_w.dumps({"v": value}).removeprefix("v = ").removesuffix("\n")
