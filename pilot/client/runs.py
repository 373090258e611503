"""Context managers that report a run and its steps. They never swallow an exception, and never raise their own."""

import os
import time
from collections.abc import Mapping
from datetime import datetime
from types import TracebackType
from typing import Any, Self

from pilot.client.events import RunnerLoop
from pilot.client.reporter import Reporter, without_empty
from pilot.client.statuses import CANCELLED, COMPLETED, milliseconds_since, status_after
from pilot.core.errors import RefusedError
from pilot.core.records.reports import Observation
from pilot.core.records.vocabulary import REF_LISTS, ActivityStatus
from pilot.core.records.vocabulary import RunnerShadowBoundary as Boundary
from pilot.core.validation.values import MAX_STEPS, Scalar


class _Timed:
    """A block that works in `with` and in `async with`. A recorded `duration_ms` takes the place of its own."""

    duration_ms: float | None = None
    _began = 0.0

    def _begin(self) -> None:
        """Called on entry."""

    def _end(self, fault: BaseException | None, duration_ms: float) -> None:
        raise NotImplementedError

    def __enter__(self) -> Self:
        self._begin()
        self._began = time.perf_counter()
        return self

    def __exit__(self, kind: object, fault: BaseException | None, traceback: TracebackType | None) -> None:
        self._end(fault, milliseconds_since(self._began) if self.duration_ms is None else self.duration_ms)

    async def __aenter__(self) -> Self:
        return self.__enter__()

    async def __aexit__(self, kind: object, fault: BaseException | None, traceback: TracebackType | None) -> None:
        self.__exit__(kind, fault, traceback)


class Step(_Timed):
    """One step of a run. Set `status` for an end that is no exception, such as `skipped` or `blocked`."""

    def __init__(self, run: "Run", step_id: str, item: str | int | None, duration_ms: float | None) -> None:
        self.status: str = ActivityStatus.OK
        self.failure_category = ""
        self.safe_summary = ""
        self.refs: list[str] = []
        self.duration_ms = duration_ms
        self._run = run
        self._step_id = step_id
        self._item = "" if item is None else str(item)

    def _end(self, fault: BaseException | None, duration_ms: float) -> None:
        ends = {COMPLETED: self.status, CANCELLED: ActivityStatus.SKIPPED}
        result = {
            "step_id": self._step_id,
            "status": ends.get(status_after(fault), ActivityStatus.FAILED),
            "failure_category": self.failure_category,
            "safe_summary": self.safe_summary,
            "refs": self.refs,
            "duration_ms": duration_ms,
            "item": self._item,
        }
        self._run._add_step(without_empty(result), fault)


class Run(_Timed):
    """One side's attempt at a run. What its public attributes hold when the block ends is what gets reported."""

    def __init__(
        self, reporter: Reporter, identity: Mapping[str, Any], tags: Mapping[str, object], duration_ms: float | None
    ) -> None:
        self.status = COMPLETED
        self.failure_category = ""
        self.safe_summary = ""
        self.fields: dict[str, Scalar] = {}
        self.tags: dict[str, object] = dict(tags) if isinstance(tags, Mapping) else tags
        self.evidence_refs: list[str] = []
        self.verifier_result_refs: list[str] = []
        self.review_result_refs: list[str] = []
        self.claim_refs: list[str] = []
        self.knowledge_candidate_refs: list[str] = []
        self.duration_ms = duration_ms
        self._reporter = reporter
        self._identity = identity
        self._loop = RunnerLoop(reporter, identity)
        self._steps: list[dict[str, Any]] = []
        self._exited_steps: list[tuple[SystemExit, dict[str, Any]]] = []
        self._withheld: RefusedError | None = None
        self._pid = os.getpid()

    def step(self, step_id: str, item: str | int | None = None, *, duration_ms: float | None = None) -> Step:
        """A block that is reported as one result of the step. In a fan-out, `item` tells its copies apart."""
        return Step(self, step_id, item, duration_ms)

    def heartbeat(self) -> None:
        """The runner keeps its claim alive. That begins with the claim, so it is dated there, and sent once."""
        at = self._loop.time_of(Boundary.CLAIMED) or self._reporter.now()
        self._reporter.queue(self._loop.passing([Boundary.HEARTBEAT_STARTED], at), can_wait=not self._loop.is_over)

    def closeout(self) -> None:
        """The work is done, and the runner has cleaned up after it."""
        at = self._loop.time_of(Boundary.REPORTED) or self._reporter.now()
        finished = self._loop.passing([Boundary.EXECUTE_FINISHED], at)
        closed = self._loop.passing([Boundary.CLOSEOUT_FINISHED], at, {"evidence_refs": self.evidence_refs})
        self._reporter.queue(finished + closed, can_wait=not self._loop.is_over)

    def _add_step(self, result: dict[str, Any], fault: BaseException | None) -> None:
        if isinstance(fault, SystemExit):
            self._exited_steps.append((fault, result))
        # One result past the limit is enough to have the run refused. A run cut short could pass for a match.
        if len(self._steps) <= MAX_STEPS:
            result["completed_at"] = self._reporter.now()
            self._steps.append(result)

    def _begin(self) -> None:
        self._pid, reporter = os.getpid(), self._reporter
        if self._loop.is_over:  # the block is entered again
            self._loop = RunnerLoop(reporter, self._identity)
        at = self._loop.time_of(Boundary.HEARTBEAT_STARTED) or reporter.now()
        begun = without_empty({**self._identity, "status": "running", "tags": self.tags, "observed_at": at})
        running = reporter.screened(Observation, begun)
        self._loop.follow(running)
        entries = reporter.encoded(running)
        reporter.queue(self._loop.passing([Boundary.CLAIMED, Boundary.EXECUTE_STARTED], at) + entries, can_wait=True)
        if entries and (open_runs := reporter.outbox.open_runs):
            open_runs.began(id(self), entries[0][1])

    def _end(self, fault: BaseException | None, duration_ms: float) -> None:
        if os.getpid() != self._pid:  # a child that was forked inside the block leaves it too
            return
        outcome = {
            "status": self._status_after(fault),
            "failure_category": self.failure_category,
            "safe_summary": self.safe_summary,
            "evidence_refs": self.evidence_refs,
        }
        reporter, outbox = self._reporter, self._reporter.outbox
        result = self._result(outcome, duration_ms, at := reporter.now())
        events = self._loop.passing([Boundary.EXECUTE_FINISHED], at)
        events += self._loop.passing([Boundary.REPORTED], at, outcome, result)
        is_on_disk = reporter.queue(events + reporter.encoded(result))
        if outbox.open_runs:
            outbox.open_runs.ended(id(self))
        outbox.secure(is_on_disk=is_on_disk)

    def _status_after(self, fault: BaseException | None) -> str:
        status = status_after(fault)
        # Only now is it known whether an exit cut its step off, or was caught, as that of a `main()` may be.
        for exit_, result in self._exited_steps:
            if exit_ is fault:
                status, result["status"] = CANCELLED, ActivityStatus.SKIPPED
        self._exited_steps.clear()
        return self.status if status == COMPLETED else status

    def _result(self, outcome: dict[str, Any], duration_ms: float, at: datetime) -> Observation | None:
        if self._withheld:
            self._reporter.drop(self._withheld)
            return None
        told = {name: getattr(self, name) for name in (*REF_LISTS, "fields", "tags")}
        result = {**self._identity, **told, **outcome, "duration_ms": duration_ms, "steps": self._steps}
        return self._reporter.screened(Observation, without_empty(result), observed_at=at)


def withhold_result(run: Run, cause: RefusedError) -> None:
    """For a result of which a part is missing. The side stays in flight, and so can never match."""
    run._withheld = cause
