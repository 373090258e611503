"""Screens a span that was sent, and leaves what may be kept of it."""

import re
from collections.abc import Callable
from enum import StrEnum
from typing import Any, NamedTuple, Self

from pydantic_core import from_json, to_json

from pilot.core.errors import Problem, RefusedError
from pilot.core.records.admission import check_time
from pilot.core.records.reports import Observation, StepResult
from pilot.core.records.vocabulary import Side
from pilot.core.times import from_ns
from pilot.core.validation.values import checked_ref, checked_step_id
from pilot.formats.traces import sent
from pilot.formats.traces.sent import SentSpan, Value

_TRACE_ID = re.compile(r"(?!0+$)[0-9a-f]{32}")
_SPAN_ID = re.compile(r"(?!0+$)[0-9a-f]{16}")
_MILLISECOND = 10**6


class Kind(StrEnum):
    RUN = "run"
    STEP = "step"
    LOST = "lost"  # stands for steps that could not be kept, between its start and end


class Span(NamedTuple):
    """It is stored as an array, so a new member has a default and goes last. What is absent or refused is empty."""

    kind: str
    trace_id: str
    span_id: str = ""
    parent_id: str = ""
    start_ns: int = 0
    end_ns: int = 0
    project: str = ""
    side: str = ""
    automation: str = ""
    run_id: str = ""
    has_failed: bool = False
    rule: str = ""  # the one that refused it
    document_json: str = ""  # an Observation with no steps, or a StepResult
    senders_projects: tuple[str, ...] | None = None  # of a step with no project, if its token has a limit

    @property
    def run_name(self) -> tuple[str, str, str] | None:
        return (self.project, self.side, self.run_id) if self.project and self.side and self.run_id else None

    @property
    def whose(self) -> "Span":
        """Only what says which run it belongs to."""
        names = (self.project, self.side, self.automation, self.run_id)
        return Span(self.kind, self.trace_id, "", "", 0, 0, *names, senders_projects=self.senders_projects)

    def as_json(self) -> str:
        return to_json(self).decode()

    @classmethod
    def from_json(cls, text: str) -> Self:
        span = cls(*from_json(text))
        return span if span.senders_projects is None else span._replace(senders_projects=tuple(span.senders_projects))


def screened(span: SentSpan, now_ns: int) -> tuple[Span, Problem | None]:
    """A refused span keeps the names that are valid, so that its run can be told."""
    reading = _Reading(span)
    is_run = span.is_run
    start_ns, end_ns = reading.times(now_ns)
    kept = Span(
        kind=(Kind.RUN if is_run else Kind.STEP).value,
        trace_id=reading.id("traceId", span.trace_id, _TRACE_ID),
        span_id=reading.id("spanId", span.span_id, _SPAN_ID),
        parent_id=span.parent_id if _SPAN_ID.fullmatch(span.parent_id) else "",
        start_ns=start_ns or end_ns,
        end_ns=end_ns,
        project=reading.text(sent.PROJECT, is_required=is_run),
        side=reading.text(sent.SIDE, check=_checked_side, is_required=is_run),
        automation=reading.automation() if is_run else reading.text(sent.AUTOMATION),
        run_id=reading.text(sent.RUN_ID, is_required=is_run),
        has_failed=span.has_failed,
    )
    duration_ms = (end_ns - start_ns) / _MILLISECOND if start_ns else None
    document_json = reading.observation(kept, duration_ms) if is_run else reading.step(kept, duration_ms)
    if reading.problems:
        return kept._replace(rule=reading.problems[0].rule), reading.problems[0]
    return kept._replace(document_json=document_json), None


class _Reading:
    """Goes on past a fault, and words each one by the attribute that has it."""

    def __init__(self, span: SentSpan) -> None:
        self._span = span
        self.problems: list[Problem] = []

    def id(self, name: str, value: str, shape: re.Pattern[str]) -> str:
        if shape.fullmatch(value):
            return value
        self.problems.append(Problem(name, "invalid_id", "must be a whole id that is not zero; in JSON, it is hex"))
        return ""

    def times(self, now_ns: int) -> tuple[int, int]:
        """A start that cannot be true is 0."""
        start_ns, end_ns = self._span.start_ns, max(self._span.end_ns, 0)
        try:
            check_time(end_ns, now_ns)
        except RefusedError as refusal:
            message = refusal.message if end_ns else "is required"
            self.problems.append(Problem("endTimeUnixNano", refusal.rule, message))
            return 0, 0
        return start_ns if 0 < start_ns <= end_ns else 0, end_ns

    def text(self, *names: str, check: Callable[[str], str] = checked_ref, is_required: bool = False) -> str:
        name, value = self._span.first(*names)
        return self._checked(name, value, check) if is_required or value != "" else ""

    def automation(self) -> str:
        if self._span.first(sent.AUTOMATION)[1] != "":
            return self.text(sent.AUTOMATION)
        return self._checked(f"the span's name, for want of {sent.AUTOMATION}", self._span.name, checked_ref)

    def _checked(self, name: str, value: Value, check: Callable[[str], str]) -> str:
        text = _spelled(value)
        try:
            if text == "":
                raise RefusedError("required", "is required")
            if not isinstance(text, str):
                raise RefusedError("not_text", "must be text or a whole number")
            return check(text)
        except RefusedError as refusal:
            self.problems.append(Problem(name, refusal.rule, refusal.message))
            return ""

    def observation(self, kept: Span, duration_ms: float | None) -> str:
        names = {"project_id": kept.project, "automation_id": kept.automation, "run_id": kept.run_id}
        return self._document(
            Observation,
            run={**names, "trace_id": kept.trace_id},
            side=kept.side,
            status="failed" if kept.has_failed else "completed",
            attempt_count=1,  # as the client, `pilot run` and the engines say of a first try
            observed_at=from_ns(kept.end_ns),
            duration_ms=duration_ms,
            workflow_version=self.text(*sent.VERSIONS),
            fields=self._span.under(sent.FIELDS),
            tags={name: _spelled(value) for name, value in self._span.under(sent.TAGS).items()},
        )

    def step(self, kept: Span, duration_ms: float | None) -> str:
        return self._document(
            StepResult,
            step_id=self.text(*sent.STEP_IDS, check=checked_step_id, is_required=True),
            item=self.text(sent.ITEM),
            status="failed" if kept.has_failed else "ok",
            completed_at=from_ns(kept.end_ns),
            duration_ms=duration_ms,
        )

    def _document(self, model: type[Observation | StepResult], **values: Any) -> str:
        if not self.problems:
            try:
                return model.model_validate(values).model_dump_json(exclude_defaults=True)
            except RefusedError as refusal:
                self.problems.append(Problem(f"pilot.{refusal.field}", refusal.rule, refusal.message))
        return ""


def _spelled(value: Value) -> Value:
    """An order's number is a fine run id, and an index a fine item."""
    return str(value).lower() if isinstance(value, int) else value


def _checked_side(side: str) -> str:
    if side not in tuple(Side):
        raise RefusedError("unknown_value", "must be current or shadow")
    return side
