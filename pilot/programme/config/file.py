"""What a config file says. It is checked whole, with no look at the database."""

import re
import tomllib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from pilot.core.comparison.rules import ComparisonRule
from pilot.core.errors import Problem, RefusedError
from pilot.core.settings import AutomationSettings, patched
from pilot.core.validation.base import Record
from pilot.core.validation.values import Reason, Refs, checked_ref, list_of_at_most, mapping_of_at_most
from pilot.formats.toml_files import key_path, parse_toml, under
from pilot.runs.automations.schemas import Tracking
from pilot.runs.triage.services import MAX_RULES

T = TypeVar("T")
Tables = Annotated[dict[str, Any], mapping_of_at_most(5000)]
_MOST_PROBLEMS = 20
_MOST_PROJECTS = 200
_HEADER = re.compile(r"^[ \t\ufeff]*(\[[^\r\n]*)", re.MULTILINE)


class RuleTable(ComparisonRule):
    reason: Reason


class _Settings(AutomationSettings):
    rules: Annotated[tuple[RuleTable, ...], list_of_at_most(MAX_RULES)] = ()

    @property
    def layer(self) -> dict[str, Any]:
        return patched(
            {}, self.model_dump(mode="json", include=set(AutomationSettings.model_fields), exclude_unset=True)
        )


class AutomationTable(_Settings, Tracking):
    pass


class ProjectTable(_Settings):
    failure_categories: Refs = ()
    automations: Tables = {}


class _File(Record):
    projects: Annotated[dict[str, Any], mapping_of_at_most(_MOST_PROJECTS)] = {}


@dataclass(frozen=True)
class WantedProject:
    own: ProjectTable | None  # None: the file names only some of its automations
    automations: dict[str, AutomationTable]


def read_config(source: str) -> dict[str, WantedProject]:
    problems: list[Problem] = []

    def checked(build: Callable[[Any], T], table: Any, *path: str) -> T | None:
        try:
            checked_ref(path[-1])
            return build(table)
        except RefusedError as refusal:
            problems.extend(under(key_path(*path), refusal))
            return None

    projects, wanted = _File.model_validate(parse_toml(source, None)).projects, {}
    with_a_header = _with_a_header(source)
    for ref, table in projects.items():
        if project := checked(ProjectTable.model_validate, table, "projects", ref):
            automations = {
                name: automation
                for name, own in project.automations.items()
                if (automation := checked(AutomationTable.model_validate, own, "projects", ref, "automations", name))
            }
            is_named = table.keys() != {"automations"} or ref in with_a_header
            wanted[ref] = WantedProject(project if is_named else None, automations)
    if problems:
        raise RefusedError.of(problems[:_MOST_PROBLEMS])
    return wanted


def _with_a_header(source: str) -> set[str]:
    """The projects that have a `[projects.NAME]` line. Naming only its automations must not empty a project."""
    refs: set[str] = set()
    for line in _HEADER.findall(source):
        with suppress(ValueError, RecursionError):  # a line of an array
            if isinstance(projects := tomllib.loads(line).get("projects"), dict):
                refs.update(ref for ref, table in projects.items() if not table)
    return refs
