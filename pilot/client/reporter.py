"""The one gate that every record passes: stamped, screened, encoded and queued, without ever raising."""

import os
import time
from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any, TypeVar
from uuid import UUID

from pilot.client.backlog import Entry
from pilot.client.outbox import Limits, Outbox
from pilot.client.transport import COMPARISONS, EVENTS, OBSERVATIONS, Transport
from pilot.core.errors import Problem, RefusedError
from pilot.core.records import RunnerShadowEvent
from pilot.core.records.reports import Observation, ShadowComparison
from pilot.core.times import from_ns
from pilot.core.validation.base import Record
from pilot.core.validation.values import MAX_TAGS, SafeSummary, Tags

R = TypeVar("R", bound=Record)

_SIZED = frozenset({str, list, dict})
_ROUTES: dict[type[Record], bytes] = {
    RunnerShadowEvent: EVENTS,
    Observation: OBSERVATIONS,
    ShadowComparison: COMPARISONS,
}


class _Notes(Record):
    """What is never judged. A record can do without it; without anything else, it could pass for a match."""

    safe_summary: SafeSummary = ""
    tags: Tags = {}


class Reporter:
    def __init__(self, url: str, token: str, *, timeout: float, folder: Path | None, limits: Limits) -> None:
        self._folder = folder
        self._limits = limits
        self._outboxes: dict[int, Outbox] = {}
        self._last_ns = 0
        self._transport: Transport | None = None
        self.misconfigured: Problem | None = None
        try:
            self._transport = Transport(url, token, timeout)
        except Exception as fault:
            self.misconfigured = _problem(fault)
        if self.outbox.backlog.waiting_files():
            self.outbox.wake()

    @property
    def outbox(self) -> Outbox:
        """This process's own. A forked child starts empty: its parent sends what was queued, and holds the locks."""
        pid = os.getpid()
        if (outbox := self._outboxes.get(pid)) is None:
            outbox = self._outboxes.setdefault(pid, Outbox(self._transport, self._folder, self._limits))
            self._outboxes = {pid: outbox}
        return outbox

    def now(self) -> datetime:
        """Later at each call, so that a coarse or corrected clock cannot put a run's end before its start."""
        self._last_ns = now_ns = max(time.time_ns() // 1000 * 1000, self._last_ns + 1000)
        return from_ns(now_ns)

    def screened(self, kind: type[R], record: Record | Mapping[str, Any], **defaults: Any) -> R | None:
        """None if it had to be dropped."""
        try:
            if self.misconfigured:
                self.outbox.counter.dropped(self.misconfigured)
                return None
            values = _plain(record, defaults)
            # Left to the server, the time would be that of delivery, which an outage delays.
            if kind is not ShadowComparison and not values.get("observed_at"):
                values["observed_at"] = self.now()
            try:
                return kind.model_validate(values)
            except RefusedError:
                problems: list[Problem] = []
                checked = kind.model_validate(_without_unsafe_notes(values, problems))
                for problem in problems:
                    self.outbox.counter.left_out(problem)
                return checked
        except Exception as fault:
            self.drop(fault)
            return None

    def encoded(self, screened: Record | None) -> list[Entry]:
        try:
            if screened is None:
                return []
            return [
                (_ROUTES[type(screened)], screened.__pydantic_serializer__.to_json(screened, exclude_defaults=True))
            ]
        except Exception as fault:
            self.drop(fault)
            return []

    def queue(self, entries: Sequence[Entry], *, can_wait: bool = False) -> bool:
        """False if they would end with this process."""
        try:
            return not entries or self.outbox.put(entries, can_wait=can_wait)
        except Exception as fault:
            self.drop(fault)
            return True

    def report(
        self, kind: type[Record], record: Record | Mapping[str, Any], *, may_wait: bool = False, **defaults: Any
    ) -> None:
        is_on_disk = self.queue(self.encoded(self.screened(kind, record, **defaults)))
        self.outbox.secure(is_on_disk=is_on_disk, may_wait=may_wait)

    def drop(self, cause: BaseException) -> None:
        self.outbox.counter.dropped(_problem(cause))

    def leave_out(self, cause: BaseException) -> None:
        self.outbox.counter.left_out(_problem(cause))


def spell_ref(value: object) -> object:
    """Numbers, UUIDs and dates become text. Anything else is left for validation: None must not become "None"."""
    if type(value) is str:
        return value
    if isinstance(value, datetime) and value.utcoffset() is not None:
        return value.astimezone(UTC).isoformat()  # the two sides may hold one instant in two zones
    if isinstance(value, date):
        return value.isoformat()
    return str(value) if isinstance(value, int | UUID) else value


def without_empty(values: dict[str, Any]) -> dict[str, Any]:
    """They are a record's defaults, which cost nothing to screen if they are left out."""
    return {key: value for key, value in values.items() if type(value) not in _SIZED or value}


def _problem(fault: BaseException) -> Problem:
    if isinstance(fault, RefusedError):
        return fault.problems[0]
    return Problem(None, "invalid_call", f"it could not be made ({type(fault).__name__}); check the call's arguments")


def _plain(record: Record | Mapping[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    """Takes nested records apart. pydantic trusts an instance, though `model_construct` can put anything in one."""
    if type(record) is not dict and isinstance(record, Record):  # pydantic's isinstance is slow
        given = record.model_fields_set
        record = {key: value for key, value in vars(record).items() if key in given or key not in defaults}
    values = {**defaults, **record}
    if type(run := values.get("run")) is not dict and isinstance(run, Record):
        values["run"] = vars(run)
    if (steps := values.get("steps")) and not isinstance(steps, str | Mapping):
        values["steps"] = [
            vars(step) if type(step) is not dict and isinstance(step, Record) else step for step in steps
        ]
    if (tags := values.get("tags")) and isinstance(tags, Mapping):
        values["tags"] = {key: spell_ref(value) for key, value in tags.items() if value not in (None, "")}
    return values


def _without_unsafe_notes(values: dict[str, Any], problems: list[Problem]) -> dict[str, Any]:
    def is_safe(**note: Any) -> bool:
        try:
            _Notes.model_validate(note)
        except RefusedError as refusal:
            problems.append(refusal.problems[0])
            return False
        return True

    kept = dict(values)
    if not is_safe(safe_summary=kept.get("safe_summary")):
        del kept["safe_summary"]
    if isinstance(tags := kept.get("tags"), dict):
        tags = {key: value for key, value in tags.items() if is_safe(tags={key: value})}
        kept["tags"] = tags if is_safe(tags=tags) else dict(sorted(tags.items())[:MAX_TAGS])
    elif not is_safe(tags=tags):
        del kept["tags"]
    if isinstance(steps := kept.get("steps"), list):
        kept["steps"] = [_without_unsafe_notes(step, problems) if isinstance(step, dict) else step for step in steps]
    return kept
