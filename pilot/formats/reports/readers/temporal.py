"""Temporal's event histories. Only types, ids, attempts and times are read: no payload, failure or identity."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any, TextIO

from pilot.core.errors import RefusedError
from pilot.core.times import format_time, parse_time, to_ns
from pilot.formats.errors import UnreadableError
from pilot.formats.reports.files import Row
from pilot.formats.reports.keys import fold
from pilot.formats.reports.readers.base import FormatReader
from pilot.formats.reports.readers.json import read_values

_HISTORY = re.compile(r'\[?\s*\{\s*"(?:events|history|event_?[iI]d|event_?[tT]ype|event_?[tT]ime)"\s*:')
_MAX_HISTORY_LENGTH = 256 * 2**20
_RUN_STATUSES = {
    "workflowexecutioncompleted": "completed",
    "workflowexecutionfailed": "failed",
    "workflowexecutiontimedout": "timeout",
    "workflowexecutioncanceled": "cancelled",
    "workflowexecutionterminated": "terminated",
    "workflowexecutioncontinuedasnew": "continued_as_new",
}
_STEP_STATUSES = {
    "activitytaskcompleted": "ok",
    "activitytaskfailed": "failed",
    "activitytasktimedout": "failed",
    "activitytaskcanceled": "skipped",
}
_A_KEY = "workflowExecutionStartedEventAttributes"
_HOW_TO_SAVE = "save it with `temporal workflow show --workflow-id ID --output json`"
_NOT_A_HISTORY = f"is not a Temporal history; {_HOW_TO_SAVE}"


class TemporalReader(FormatReader):
    title = "Temporal history"

    @staticmethod
    def recognizes(beginning: str, suffix: str) -> bool:
        return bool(_HISTORY.match(beginning))

    def rows(self, text: TextIO) -> Iterator[Row]:
        """One flat record for each history, with `started` and `workflow_id` for a run id's template."""
        count = 0
        for line, events in _histories(read_values(text, max_length=_MAX_HISTORY_LENGTH)):
            count += 1
            try:
                # The file's name can stand for one workflow only.
                yield Row(line, _record(events, unicodedata.normalize("NFC", self.path.stem) if count == 1 else ""))
            except RefusedError as refusal:
                yield Row(line, refusal.problems[0])
        if not count:
            raise UnreadableError("not_a_history", _NOT_A_HISTORY)

    def fill_in(self, values: dict[str, Any]) -> None:
        if "workflow" in values:
            values.setdefault("automation_id", values["workflow"])

    def drop(self, content: dict[str, Any], columns: list[str]) -> None:
        """The columns are this reader's own, so the person has lost nothing."""


def _histories(rows: Iterable[Row]) -> Iterator[tuple[int, list[Any]]]:
    """Takes `{"events": [...]}`, the HTTP API's wrapping of it, and bare events."""
    bare: list[Any] = []
    bare_line = 1
    for line, value, _ in rows:
        events = _get(value, "events") or _get(value, "history", "events")
        is_event = _get(value, "eventType") is not None
        if bare and (not is_event or _begins_another(bare, value)):
            yield bare_line, bare
            bare = []
        if is_event:
            bare_line = bare_line if bare else line
            bare.append(value)
        elif not isinstance(events, list):
            raise UnreadableError("not_a_history", _NOT_A_HISTORY)
        elif _get(value, "nextPageToken"):
            raise UnreadableError("partial_history", "is one page of a longer history; save the whole of it")
        else:
            yield line, events
    if bare:
        yield bare_line, bare


def _begins_another(bare: list[Any], event: Any) -> bool:
    """Among bare events. A history that is newest first ends with its start, which follows event 2."""
    if _is_start(event):
        return _is_start(bare[0]) or _is_start(bare[-1]) or _number(bare[-1]) not in (2, None)
    return len(bare) > 1 and _is_start(bare[-1])


def _oldest_first(events: list[Any]) -> list[Any]:
    if None not in map(_number, events):
        return sorted(events, key=lambda event: _number(event) or 0)
    return events[::-1] if _is_start(events[-1]) else events


def _is_start(event: Any) -> bool:
    return _kind(event) == "workflowexecutionstarted"


def _number(event: Any) -> int | None:
    text = str(_get(event, "eventId"))
    return int(text) if text.isdecimal() and len(text) < 20 else None


def _record(events: list[Any], fallback_id: str) -> dict[str, Any]:
    started: Any = None
    start = end = None
    status = "running"
    scheduled: dict[str, tuple[Any, datetime | None]] = {}
    steps = []
    for event in _oldest_first(events):
        kind = _kind(event)
        if kind == "workflowexecutionstarted":
            started, start = _attributes(event), _time(event)
        elif kind == "activitytaskscheduled":
            scheduled[str(_get(event, "eventId"))] = _get(_attributes(event), "activityType", "name"), _time(event)
        elif kind in _STEP_STATUSES:
            name, since = scheduled.get(str(_get(_attributes(event), "scheduledEventId")), (None, None))
            if not name:
                raise RefusedError("partial_history", "has an activity that ends but was never scheduled", "steps")
            ended = _time(event)
            step = {"step_id": name, "status": _STEP_STATUSES[kind], "duration_ms": _milliseconds(since, ended)}
            steps.append(step | {"completed_at": ended and format_time(ended)})
        elif kind in _RUN_STATUSES:
            status, end = _RUN_STATUSES[kind], _time(event) or end
            break
        # A running workflow is as fresh as its last event, of whatever kind.
        with suppress(RefusedError):
            end = _time(event) or end
    if started is None:
        raise RefusedError("partial_history", "has no WorkflowExecutionStarted event; save the whole history")
    workflow_id = _get(started, "workflowId") or fallback_id
    return {
        "run_id": workflow_id,
        "workflow_id": workflow_id,
        "trace_id": _get(started, "originalExecutionRunId"),
        "workflow": _get(started, "workflowType", "name"),
        "status": status,
        "attempt_count": _get(started, "attempt") or 1,
        "started": start and format_time(start),
        "observed_at": end and format_time(end),
        "duration_ms": None if status == "running" else _milliseconds(start, end),
        "steps": steps,
    }


def _get(value: Any, *path: str) -> Any:
    """Protobuf's JSON may spell a key as `eventType` or as `event_type`."""
    for name in path:
        if not isinstance(value, dict):
            return None
        value = value[name] if name in value else next((v for k, v in value.items() if fold(k) == name.lower()), None)
    return value


def _kind(event: Any) -> str:
    """`ActivityTaskCompleted` and `EVENT_TYPE_ACTIVITY_TASK_COMPLETED` are the same kind."""
    kind = _get(event, "eventType")
    return fold(kind).removeprefix("eventtype") if isinstance(kind, str) else ""


def _attributes(event: Any) -> Any:
    if not isinstance(attributes := _get(event, f"{_kind(event)}eventattributes"), dict):
        message = f"has an event with no attributes under the key for its type, such as {_A_KEY}; {_HOW_TO_SAVE}"
        raise RefusedError("not_a_history", message)
    return attributes


def _time(event: Any) -> datetime | None:
    try:
        return parse_time(_get(event, "eventTime"))
    except RefusedError as refusal:
        raise RefusedError(refusal.rule, refusal.message, "eventTime") from None


def _milliseconds(since: datetime | None, until: datetime | None) -> float | None:
    return round(max(0, to_ns(until) - to_ns(since)) / 1e6, 3) if since and until else None
