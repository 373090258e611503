"""What pilot keeps of a workflow definition: ids, transitions, screened titles and hashes. Never the file."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Self

from pydantic import ConfigDict, Field, model_validator

from pilot.core.errors import UnsafeMetadataError
from pilot.core.validation.base import Record
from pilot.core.validation.values import OptionalRef, SafeSummary, StepId


class DefinitionFormat(StrEnum):
    NATIVE = "native"
    ASL = "asl"
    BPMN = "bpmn"
    GITHUB_ACTIONS = "github-actions"
    ARGO = "argo"


class Syntax(StrEnum):
    YAML = "yaml"
    JSON = "json"
    TOML = "toml"
    XML = "xml"


class Step(Record):
    """`hashes` has a hash for each of the step's own keys: all but its id and its wiring."""

    id: StepId
    title: SafeSummary = ""
    hashes: dict[SafeSummary, str] = {}


class Transition(Record):
    """Every source leads to every target. Two groups of parallel steps are thus one record, not their product."""

    sources: tuple[StepId, ...]
    targets: tuple[StepId, ...]
    when: OptionalRef = ""
    title: SafeSummary = ""
    condition: str = ""  # a hash of whatever decides that this way is taken, if `when` does not say it all


class Rename(Record):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    old: StepId = Field(alias="from")
    new: StepId = Field(alias="to")

    @classmethod
    def of(cls, old: str, new: str) -> Self:
        """For ids that are checked already."""
        return cls.model_construct(old=old, new=new)


class WorkflowDef(Record):
    """One version of a workflow. `steps` are in transition order; `renames` are as the file declares them."""

    steps: tuple[Step, ...] = ()
    transitions: tuple[Transition, ...] = ()
    rewrite: bool = False
    renames: tuple[Rename, ...] = ()
    format: DefinitionFormat = DefinitionFormat.NATIVE
    syntax: Syntax = Syntax.YAML
    outside: dict[SafeSummary, str] | None = None  # hashes of the keys outside any step; None: 1.0.0 stored this
    calls: tuple[Transition, ...] = ()  # from steps to the first steps of a template that they run
    endings: dict[StepId, tuple[StepId, ...]] = {}  # for a step that holds others, those of them that end it
    key_id: str = ""  # tells which key the hashes are under, if any

    @property
    def step_ids(self) -> list[str]:
        return [step.id for step in self.steps]

    @model_validator(mode="after")
    def _ids_are_unique(self) -> Self:
        seen: set[str] = set()
        for step in self.steps:
            if step.id in seen:
                raise UnsafeMetadataError("duplicate_step_id", f"{quoted(step.id)} is the id of two steps", "steps")
            seen.add(step.id)
        return self


@dataclass(frozen=True, slots=True)
class Finding:
    """Something to tell a file's author. Besides StepIds, the message holds nothing from the file."""

    rule: str
    message: str
    line: int | None = None

    def __str__(self) -> str:
        return f"line {self.line}: {self.message}" if self.line else self.message

    @classmethod
    def parse(cls, rule: str, text: str) -> Self:
        """The reverse of `str`, for a finding that came through the API."""
        found = re.match(r"line (\d+): ", text)
        return cls(rule, text[found.end() :], int(found[1])) if found else cls(rule, text)


def quoted(step_id: str) -> str:
    """An id as messages and declarations spell it, which is also a string in JSON, YAML and TOML."""
    return json.dumps(step_id, ensure_ascii=False)


def changed_keys(before: Mapping[str, str], after: Mapping[str, str]) -> list[str]:
    """Of two sets of hashes, the keys that were set, unset or given another value."""
    return [key for key in {**after, **before} if before.get(key) != after.get(key)]
