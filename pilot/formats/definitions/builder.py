"""What a reader fills in. Everything that outlives the file passes through here, and is screened or hashed."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pilot.core.errors import UnsafeMetadataError
from pilot.core.stepids.definitions import (
    DefinitionFormat,
    Finding,
    Rename,
    Step,
    Syntax,
    Transition,
    WorkflowDef,
    quoted,
)
from pilot.core.stepids.hashes import hashed_name
from pilot.core.stepids.ordering import in_transition_order
from pilot.core.stepids.stability import StepIdCheck, check_step_ids
from pilot.core.validation.leaks import find_leak
from pilot.core.validation.values import checked_step_id, checked_summary
from pilot.formats.definitions.tree import (
    MAX_STEPS,
    MAX_TRANSITIONS,
    NotText,
    fingerprint,
    is_null,
    too_many_steps,
    too_many_transitions,
)

_WORD = re.compile(r"[\w$][\w.$:-]{0,39}")
_QUOTED = r'("(?:[^"\\\n]|\\.){0,1200}+")'
_GOES_ON = r"[\w:?-]|[^\S\r\n]++(?!pilot:)\w"  # a sentence about the marker is no marker
_DIRECTIVE = re.compile(
    rf"(?<![\w-])pilot:[^\S\r\n]*+(?:(rewrite)(?!{_GOES_ON})|renamed\b(?:\s*+{_QUOTED}\s*+->\s*+{_QUOTED})?)"
)


@dataclass(frozen=True)
class DefinitionFile:
    """A file as read. `workflow` and `label` are its own words, unchecked: a diff needs neither."""

    definition: WorkflowDef
    digest: str  # the same for files that differ only in layout, comments or the order of keys
    errors: tuple[Finding, ...]  # about its ids; the definition holds the steps that had a good one
    warnings: tuple[Finding, ...]
    lines: Mapping[str, int | None] = field(repr=False)  # by StepId
    workflow: Any = field(repr=False)
    label: Any = field(repr=False)

    def check(self, parent: WorkflowDef | None) -> StepIdCheck:
        return check_step_ids(parent, self.definition, errors=self.errors, warnings=self.warnings)


class _Wire(NamedTuple):
    sources: list[Any]
    targets: list[Any]
    line: int | None
    when: str
    title: str
    condition: str


class DefinitionBuilder:
    def __init__(self) -> None:
        self.workflow: Any = None
        self.label: Any = None
        self.rewrite = False
        self.starts: list[str] = []
        self.content: Any = None  # all of the file that matters; only its hash is kept
        self.outside: dict[str, Any] = {}  # the part of it that is no step's, and no transition's
        self._count = 0
        self._steps: list[Step] = []
        self._lines: dict[str, int | None] = {}
        self._wiring: list[_Wire] = []
        self._calls: list[Transition] = []
        self._endings: dict[str, tuple[str, ...]] = {}
        self._renames: list[Rename] = []
        self._errors: list[Finding] = []
        self._warnings: list[Finding] = []

    def __contains__(self, step_id: str) -> bool:
        return step_id in self._lines

    def add_step(self, given_id: Any, body: Mapping[str, Any], line: int | None, title: Any = None) -> str | None:
        """Returns the StepId, or None after noting why there is none. One is never made up."""
        self._count += 1
        if self._count > MAX_STEPS:
            raise too_many_steps()
        if given_id is None or (isinstance(given_id, str) and not given_id.strip()):
            self._errors.append(
                Finding("missing_step_id", f"step {self._count} has no id; give it a lasting one", line)
            )
            return None
        if (step_id := self._checked(given_id, f"the id of step {self._count}", line)) is None:
            return None
        if step_id in self._lines:
            other = f", here and on line {first}" if (first := self._lines[step_id]) and first != line else ""
            self._errors.append(Finding("duplicate_step_id", f"{quoted(step_id)} is the id of two steps{other}", line))
            return step_id
        self._lines[step_id] = line
        self._steps.append(Step(id=step_id, title=_safe_title(title), hashes=_hashes(body)))
        return step_id

    def connect(
        self,
        sources: Iterable[Any],
        targets: Iterable[Any],
        line: int | None,
        when: Any = None,
        *,
        title: Any = None,
        condition: Any = None,
    ) -> None:
        """`when` is kept if it is a plain word. If it is more, it is hashed, as `condition` is."""
        if len(self._wiring) >= MAX_TRANSITIONS:
            raise too_many_transitions()
        word = str(when) if _is_word(when) else ""
        hidden = [None if word or is_null(when) or when == "" else when, condition or None]
        hashed = "" if hidden == [None, None] else _hash(hidden)
        self._wiring.append(_Wire(list(sources), list(targets), line, word, _safe_title(title), hashed))

    def call(self, callers: Iterable[str], first_steps: Iterable[str]) -> None:
        """Some steps run others that are defined apart from them. Both have been added."""
        self._calls.append(Transition(sources=tuple(callers), targets=tuple(first_steps), when="calls"))

    def end_with(self, holder: str | None, last_steps: Iterable[str]) -> None:
        """A step ends when these, which it holds, have ended."""
        if holder and (ends := tuple(last_steps)):
            self._endings[holder] = ends

    def declare_rename(self, old: Any, new: Any, line: int | None) -> None:
        old_id, new_id = (self._checked(given, "an id in a rename", line) for given in (old, new))
        if old_id and new_id:
            self._renames.append(Rename.of(old_id, new_id))

    def read_comments(self, comments: Iterable[tuple[int, str]]) -> None:
        """A comment counts only if it begins with a directive; one that talks about the marker sets nothing."""
        for line, comment in comments:
            if _DIRECTIVE.match(comment.lstrip()):
                self.read_directives(comment, line)

    def read_directives(self, text: str, line: int | None) -> None:
        for found in _DIRECTIVE.finditer(text):
            if found[1]:
                self.rewrite = True
                continue
            try:
                old, new = json.loads(found[2] or ""), json.loads(found[3])
            except json.JSONDecodeError:
                message = 'a rename is ignored; write it as pilot: renamed "OLD" -> "NEW"'
                self._warnings.append(Finding("malformed_rename", message, line))
            else:
                self.declare_rename(old, new, line)

    def finish(self, file_format: DefinitionFormat, syntax: Syntax) -> DefinitionFile:
        distinct = dict.fromkeys(
            (self._known(sources, line), self._known(targets, line), when, title, condition)
            for sources, targets, line, when, title, condition in self._wiring
        )
        transitions = [
            Transition(sources=sources, targets=targets, when=when, title=title, condition=condition)
            for sources, targets, when, title, condition in distinct
            if sources and targets
        ]
        if not self._count:
            self._warnings.append(Finding("no_steps", "this file has no steps, so nothing can be credited to it"))
        definition = WorkflowDef(
            steps=tuple(in_transition_order(self._steps, transitions, self.starts)),
            transitions=tuple(transitions),
            rewrite=self.rewrite,
            renames=tuple(self._renames),
            format=file_format,
            syntax=syntax,
            outside=_hashes(self.outside),
            calls=tuple(self._calls),
            endings=self._endings,
        )
        return DefinitionFile(
            definition,
            digest=fingerprint([file_format.value, self.content]).hex(),
            errors=tuple(self._errors),
            warnings=tuple(dict.fromkeys(self._warnings)),
            lines=self._lines,
            workflow=self.workflow,
            label=self.label,
        )

    def _checked(self, given: Any, what: str, line: int | None) -> str | None:
        if isinstance(given, NotText) or not isinstance(given, str):
            rule, cause = "invalid_step_id", "must be text; quote it"
        else:
            try:
                return checked_step_id(str(given))
            except UnsafeMetadataError as refusal:
                rule, cause = "invalid_step_id", refusal.message
        self._errors.append(Finding(rule, f"{what} {cause}", line))
        return None

    def _known(self, references: list[Any], line: int | None) -> tuple[str, ...]:
        known = []
        for reference in references:
            if isinstance(reference, NotText):
                self._checked(reference, "an id in a transition", line)
            elif isinstance(reference, str) and reference in self._lines:
                known.append(str(reference))
            else:
                message = f"a transition names {_describe(reference)}, which is not a step"
                self._warnings.append(Finding("unknown_step", message, line))
        return tuple(dict.fromkeys(known))


def _is_word(text: Any) -> bool:
    return isinstance(text, str) and bool(_WORD.fullmatch(text)) and not find_leak(text)


def _hash(value: Any) -> str:
    return fingerprint(value)[:8].hex()


def _hashes(body: Mapping[str, Any]) -> dict[str, str]:
    return {key if _is_word(key) else hashed_name(_hash(key)[:8]): _hash(value) for key, value in body.items()}


def _safe_title(title: Any) -> str:
    try:
        return checked_summary(" ".join(title.split())) if isinstance(title, str) and not is_null(title) else ""
    except UnsafeMetadataError:
        return ""


def _describe(reference: Any) -> str:
    try:
        return quoted(checked_step_id(reference if isinstance(reference, str) else ""))
    except UnsafeMetadataError:
        return "an empty or unusable id"
