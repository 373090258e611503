"""The one gate that every record passes: stamped, screened, encoded and queued, without ever raising."""

import os
import time
from collections.abc import Mapping
from datetime import date, datetime
from typing import Any
from uuid import UUID

from pilot.client.outbox import Outbox
from pilot.client.transport import Transport
from pilot.core.errors import Problem, RefusedError
from pilot.core.records import RunnerShadowEvent
from pilot.core.records.reports import Observation, ShadowComparison
from pilot.core.times import from_ns
from pilot.core.validation.base import Record

_ROUTES: dict[type[Record], str] = {
    RunnerShadowEvent: "events/",
    Observation: "observations/",
    ShadowComparison: "shadow-comparisons/",
}


class Reporter:
    def __init__(self, url: str, token: str, *, timeout: float, max_queue_bytes: int, exit_timeout: float) -> None:
        self._max_queue_bytes = max_queue_bytes
        self._exit_timeout = exit_timeout
        self._outboxes: dict[int, Outbox] = {}
        self._last_ns = 0
        self._transport: Transport | None = None
        self._misconfigured: Problem | None = None
        try:
            self._transport = Transport(url, token, timeout)
        except Exception as fault:
            self._misconfigured = _problem(fault)

    @property
    def is_configured(self) -> bool:
        return self._misconfigured is None

    @property
    def outbox(self) -> Outbox:
        """This process's own. A forked child starts empty: its parent sends what was queued, and holds the locks."""
        pid = os.getpid()
        if (outbox := self._outboxes.get(pid)) is None:
            fresh = Outbox(self._transport, max_bytes=self._max_queue_bytes, exit_timeout=self._exit_timeout)
            outbox = self._outboxes.setdefault(pid, fresh)
            self._outboxes = {pid: outbox}
        return outbox

    def now(self) -> datetime:
        """Later at each call, so that a coarse or corrected clock cannot put a run's end before its start."""
        self._last_ns = max(time.time_ns() // 1000 * 1000, self._last_ns + 1000)
        return from_ns(self._last_ns)

    def report(self, kind: type[Record], record: Record | Mapping[str, Any], **defaults: Any) -> None:
        try:
            if self._misconfigured:
                self.outbox.counter.dropped(self._misconfigured)
                return
            values = _plain(record, defaults)
            # Left to the server, the time would be that of delivery, which an outage delays.
            if kind is not ShadowComparison and not values.get("observed_at"):
                values["observed_at"] = self.now()
            checked = kind.model_validate(values)
            self.outbox.put(_ROUTES[kind], kind.__pydantic_serializer__.to_json(checked, exclude_defaults=True))
        except Exception as fault:
            self.drop(fault)

    def drop(self, cause: BaseException) -> None:
        self.outbox.counter.dropped(_problem(cause))


def spell_run_id(run_id: object) -> object:
    """Numbers, UUIDs and dates become text. Anything else is left for validation: None must not become "None"."""
    if isinstance(run_id, date):
        return run_id.isoformat()
    return str(run_id) if isinstance(run_id, int | UUID) else run_id


def _problem(fault: BaseException) -> Problem:
    if isinstance(fault, RefusedError):
        return fault.problems[0]
    return Problem(None, "invalid_call", f"it could not be made ({type(fault).__name__}); check the call's arguments")


def _plain(record: Record | Mapping[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    """Takes nested records apart. pydantic trusts an instance, though `model_construct` can put anything in one."""
    values = {**defaults, **(vars(record) if isinstance(record, Record) else record)}
    if isinstance(run := values.get("run"), Record):
        values["run"] = vars(run)
    if (steps := values.get("steps")) and not isinstance(steps, str | Mapping):
        values["steps"] = [vars(step) if isinstance(step, Record) else step for step in steps]
    return values
