"""The outcome of the StepId check on files, as text, JSON, Markdown or GitHub annotations."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from pilot.commands.shared.git import name_in_repository
from pilot.core.stepids.definitions import Finding
from pilot.core.stepids.stability import StepIdReport

_MARKDOWN_ROWS = 100  # a comment on a pull request holds 65,536 characters
EXIT_CODES = {"accepted": 0, "rejected": 1, "unreadable": 2}


@dataclass(frozen=True)
class FileCheck:
    """An error comes with the name of the file that it is in. Without a report, a file could not be read."""

    file: str
    report: StepIdReport | None
    errors: Sequence[tuple[str, Finding]] = ()
    warnings: Sequence[Finding] = ()
    advice: Sequence[str] = ()
    lines: Mapping[str, int | None] = field(default_factory=dict)
    note: str = ""

    @property
    def verdict(self) -> str:
        return "unreadable" if self.report is None else "rejected" if self.errors else "accepted"

    @property
    def summary(self) -> str:
        return self.verdict + self.details(str)

    def details(self, escape: Callable[[str], str]) -> str:
        note = f" ({escape(self.note)})" if self.note else ""
        if (report := self.report) is None:
            return note
        counts = f"{len(report.added)} added, {len(report.removed)} removed, {len(report.retained)} retained"
        counts += f", {len(report.changed)} changed" if report.changed else ""
        counts += f", {len(report.rewired)} rewired" if report.rewired else ""
        counts += f", {len(report.renamed)} renamed" if report.renamed else ""
        return f"{note}: {counts}"

    def changes(self) -> Iterator[tuple[str, tuple[str, ...]]]:
        """Each kind of change with its id, or for a rename the two."""
        if (report := self.report) is None:
            return
        renamed = {step_id for rename in report.renamed for step_id in (rename.old, rename.new)}
        yield from (("removed", (step_id,)) for step_id in report.removed if step_id not in renamed)
        yield from (("added", (step_id,)) for step_id in report.added if step_id not in renamed)
        yield from (("renamed", (rename.old, rename.new)) for rename in report.renamed)
        yield from (("changed", (step_id,)) for step_id in report.changed)
        yield from (("rewired", (step_id,)) for step_id in report.rewired)

    def remarks(self) -> Iterator[str]:
        for file, error in self.errors:
            place = "" if file == self.file else f"{file}: "
            yield f"error ({error.rule}): {place}{error}".replace("\n", "\n  ")
        yield from (f"warning: {warning}" for warning in self.warnings)
        yield from (f"hint: {advice}" for advice in self.advice)

    def as_json(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "report": self.report and self.report.model_dump(mode="json"),
            "errors": [
                {"field": file, "rule": error.rule, "message": str(error), "line": error.line}
                for file, error in self.errors
            ],
            "advice": list(self.advice),
        }


def worst_verdict(outcomes: Sequence[FileCheck]) -> str:
    return max((outcome.verdict for outcome in outcomes), key=EXIT_CODES.__getitem__)


def as_text(outcomes: Sequence[FileCheck]) -> str:
    lines = []
    for outcome in outcomes:
        lines.append(f"{outcome.file}: {outcome.summary}")
        lines += [f"  {kind:<8} {' -> '.join(step_ids)}" for kind, step_ids in outcome.changes()]
        lines += outcome.remarks()
    return "\n".join(lines)


def as_json(outcomes: Sequence[FileCheck]) -> str:
    return json.dumps(outcomes[0].as_json(), indent=2)


def as_json_of_many(outcomes: Sequence[FileCheck]) -> str:
    files = [{"file": outcome.file, **outcome.as_json()} for outcome in outcomes]
    answer = {
        "verdict": worst_verdict(outcomes),
        "report": files[0]["report"] if len(files) == 1 else None,
        "errors": [error for file in files for error in file["errors"]],
        "files": files,
    }
    return json.dumps(answer, indent=2)


def as_markdown(outcomes: Sequence[FileCheck]) -> str:
    lines = []
    for outcome in outcomes:
        lines += [
            f"### StepIds of {_code(outcome.file)}",
            "",
            f"**{outcome.verdict.capitalize()}**{outcome.details(_code)}",
            "",
        ]
        rows = [f"| {kind} | {' → '.join(map(_cell, step_ids))} |" for kind, step_ids in outcome.changes()]
        if rows:
            lines += ["| Change | StepId |", "|---|---|", *_first(rows, "| … | {} more |"), ""]
        if remarks := list(outcome.remarks()):
            fence = _fence("".join(remarks), 3)
            lines += [f"{fence}text", *_first(remarks, "and {} more"), fence, ""]
    return "\n".join(lines).rstrip()


def as_annotations(outcomes: Sequence[FileCheck]) -> str:
    lines, name = [], cache(name_in_repository)  # GitHub places an annotation by the path from the root
    for outcome in outcomes:
        lines += [_annotation("error", name(file), error) for file, error in outcome.errors]
        lines += [_annotation("warning", name(outcome.file), warning) for warning in outcome.warnings]
        if outcome.report is not None:
            for hint, advice in zip(outcome.report.rename_hints, outcome.advice, strict=True):
                finding = Finding("rename_hint", advice, outcome.lines.get(hint.new))
                lines.append(_annotation("warning", name(outcome.file), finding))
            lines.append(_annotation("notice", name(outcome.file), Finding("StepIds", outcome.summary)))
    return "\n".join(lines)


RENDERERS: dict[str, Callable[[Sequence[FileCheck]], str]] = {
    "text": as_text,
    "json": as_json,
    "markdown": as_markdown,
    "github": as_annotations,
}


def _first(lines: list[str], more: str) -> list[str]:
    rest = len(lines) - _MARKDOWN_ROWS
    return [*lines[:_MARKDOWN_ROWS], more.format(rest)] if rest > 0 else lines


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])


def _code(text: str) -> str:
    """A code span, in which nothing is a link, a mention or HTML."""
    fence, padding = _fence(text, 1), " " if "`" in text else ""
    return f"{fence}{padding}{' '.join(text.splitlines())}{padding}{fence}"


def _cell(step_id: str) -> str:
    return _code(step_id).replace("|", r"\|")


def _annotation(level: str, file: str, finding: Finding) -> str:
    name = _escaped(file).replace(":", "%3A").replace(",", "%2C")
    line = f",line={finding.line}" if finding.line else ""
    return f"::{level} file={name}{line},title={finding.rule}::{_escaped(finding.message)}"


def _escaped(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
