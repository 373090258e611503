"""Lays the two sides of a run out as rows. A row is called equal only if it was really compared."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from pilot.core.comparison.differences import Difference, Document, under_new_ids, unmatched_refs
from pilot.core.comparison.judge import Judge
from pilot.core.comparison.rules import spelled
from pilot.core.comparison.steps import StepOutcome, last_results, step_outcomes, worst_of
from pilot.core.records.vocabulary import COMPARED, REF_LISTS, Origin, Side
from pilot.runs.judging.rows import bridge_for
from pilot.runs.judging.verdicts import version_of
from pilot.runs.models import Run, StoredObservation

_UNJUDGED = ("workflow", "workflow_version", "input_ref", "safe_summary", "claim_id", "runner_id")
_UNJUDGED_IN_RUN = ("task_id", "trace_id")
_UNSEEN_SPACES = re.compile(r"^ +| +$| {2,}")


@dataclass(frozen=True)
class Row:
    """Each side is a list of texts. `difference` is its place among the run's differences."""

    field: str
    key: str | None
    current: list[str]
    shadow: list[str]
    difference: int | None = None
    excused_by: str | None = None
    rule_id: int | None = None
    shared_refs: int = 0


@dataclass(frozen=True)
class StepCell:
    status: str
    failure_category: str
    results: int
    ok_results: int
    duration_ms: float | None
    safe_summary: str
    reported_as: str
    endings: list[tuple[str, int]]  # with several, how many ended in each way
    repeats: int


@dataclass(frozen=True)
class StepPair:
    step_id: str
    current: StepCell | None
    shadow: StepCell | None
    state: str  # same, differs, excused, or empty when steps were not compared

    @property
    def label(self) -> str:
        return _visible(self.step_id)


@dataclass
class SideBySide:
    differences: list[Row] = field(default_factory=list)
    equal: list[Row] = field(default_factory=list)
    unjudged: list[Row] = field(default_factory=list)
    steps: list[StepPair] = field(default_factory=list)
    is_hung: bool = False


def lay_out(run: Run, sides: dict[Side, StoredObservation]) -> SideBySide:
    current, shadow = (sides[side].document if side in sides else {} for side in Side)
    judge = Judge(run.automation.settings)
    is_hung = run.verdict in COMPARED and not all(judge.is_final(stored.report) for stored in sides.values())
    is_compared = run.verdict in COMPARED and not is_hung
    is_derived = run.shadow_origin == Origin.DERIVED
    differing = {(found.field, found.key): found for found in run.differences}

    view = SideBySide(difference_rows(run.differences), is_hung=is_hung)
    for row in _comparable_rows(current, shadow):
        is_left_out = is_derived and row.field not in ("status", "failure_category", "attempt_count", "evidence_refs")
        if (row.field, row.key) not in differing and (row.current or row.shadow):
            (view.equal if is_compared and not is_left_out else view.unjudged).append(row)
    view.unjudged += [row for row in _descriptive_rows(current, shadow) if row.current or row.shadow]

    are_steps_compared = is_compared and not is_derived and "steps" in current and "steps" in shadow
    had, got = _step_cells(current), _step_cells(shadow)
    if had and got:
        versions = (version_of(sides[side].report, run.automation.ref) for side in Side)
        bridge = bridge_for(run.automation.project_id, *versions)
        had = under_new_ids(had, judge.paired(bridge, sides[Side.SHADOW].report))
    for step_id in had | got:
        found = differing.get(("steps", step_id))
        state = "same" if found is None else "excused" if found.excused_by else "differs"
        view.steps.append(StepPair(step_id, had.get(step_id), got.get(step_id), state if are_steps_compared else ""))
    return view


def difference_rows(differences: Sequence[Difference]) -> list[Row]:
    return [_difference_row(place, found) for place, found in enumerate(differences)]


def values_of(document: Document) -> list[tuple[str, str]]:
    """All that is compared of one report, by name."""
    values = [(row.key or row.field, ", ".join(row.current)) for row in _comparable_rows(document, {}) if row.current]
    values += [(f"step {step_id}", spelled(ended.as_json())) for step_id, ended in step_outcomes(document).items()]
    return [(_visible(name), _visible(text)) for name, text in values]


def _texts(value: Any) -> list[str]:
    return value if isinstance(value, list) else [text] if (text := spelled(value)) else []


def _visible(text: str) -> str:
    """Spells out what a browser would hide, or two values that differ could look the same."""
    is_composed = unicodedata.is_normalized("NFC", text)
    shown = "".join(
        char if char.isprintable() and (is_composed or not unicodedata.combining(char)) else ascii(char)[1:-1]
        for char in text
    )
    return _UNSEEN_SPACES.sub(lambda spaces: "␣" * len(spaces[0]), shown)


def _difference_row(place: int, found: Difference) -> Row:
    current, shadow, shared = _texts(found.current), _texts(found.shadow), 0
    if found.field in REF_LISTS:
        current, shadow = unmatched_refs(found.current, found.shadow)
        shared = len(found.current) - len(current)
    elif found.field == "steps":
        current, shadow = _step_texts(found.current), _step_texts(found.shadow)
    else:
        current, shadow = list(map(_visible, current)), list(map(_visible, shadow))
    return Row(
        found.field, found.key and _visible(found.key), current, shadow, place, found.excused_by, found.rule_id, shared
    )


def _step_texts(outcome: dict[str, Any] | None) -> list[str]:
    if outcome is None:
        return []
    step = StepOutcome(**outcome)
    endings = [f"{count:,} {name}" for name, count in step.items.items()] if step.items else step[:2]
    return [text for text in (*endings, f"ok {step.ok_results}×" if step.repeats else "") if text]


def _comparable_rows(current: Document, shadow: Document) -> Iterator[Row]:
    for name in ("status", "failure_category", "attempt_count", *REF_LISTS):
        yield Row(name, None, _texts(current.get(name)), _texts(shadow.get(name)))
    had, got = current.get("fields", {}), shadow.get("fields", {})
    for key in had | got:
        yield Row("fields", key, _texts(had.get(key)), _texts(got.get(key)))


def _descriptive_rows(current: Document, shadow: Document) -> Iterator[Row]:
    for name in _UNJUDGED:
        yield Row(name, None, _texts(current.get(name)), _texts(shadow.get(name)))
    for name in _UNJUDGED_IN_RUN:
        yield Row(name, None, _texts(current.get("run", {}).get(name)), _texts(shadow.get("run", {}).get(name)))


def _step_cells(document: Document) -> dict[str, StepCell]:
    steps = document.get("steps", ())
    results, ended = Counter(step["step_id"] for step in steps), last_results(steps)
    return {
        step_id: StepCell(
            outcome.status,
            outcome.failure_category,
            results[step_id],
            outcome.ok_results,
            max((item["duration_ms"] for item in ended[step_id].values() if "duration_ms" in item), default=None),
            worst_of(ended[step_id]).get("safe_summary", ""),
            step_id,
            list((outcome.items or {}).items()),
            outcome.repeats,
        )
        for step_id, outcome in step_outcomes(document).items()
    }
