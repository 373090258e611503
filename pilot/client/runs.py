"""Context managers that report a run and its steps. They never swallow an exception, and never raise their own."""

import os
import time
from collections.abc import Mapping
from types import TracebackType
from typing import Any, Self

from pilot.client.reporter import Reporter
from pilot.client.statuses import CANCELLED, COMPLETED, milliseconds_since, status_after
from pilot.core.records import RunnerShadowEvent
from pilot.core.records.reports import Observation
from pilot.core.records.vocabulary import ActivityStatus, RunnerShadowBoundary, Side
from pilot.core.validation.values import MAX_STEPS, Scalar


class _Timed:
    """A block that works in `with` and in `async with`."""

    _began = 0.0

    def _begin(self) -> None:
        """Called on entry."""

    def _end(self, status: str, duration_ms: float) -> None:
        raise NotImplementedError

    def __enter__(self) -> Self:
        self._begin()
        self._began = time.perf_counter()
        return self

    def __exit__(self, kind: object, fault: BaseException | None, traceback: TracebackType | None) -> None:
        self._end(status_after(fault), milliseconds_since(self._began))

    async def __aenter__(self) -> Self:
        return self.__enter__()

    async def __aexit__(self, kind: object, fault: BaseException | None, traceback: TracebackType | None) -> None:
        self.__exit__(kind, fault, traceback)


class Step(_Timed):
    """One step of a run. Set `status` for an end that is no exception, such as `skipped` or `blocked`."""

    def __init__(self, step_id: str, item: str | int | None, reporter: Reporter, results: list[dict[str, Any]]) -> None:
        self.status: str = ActivityStatus.OK
        self.failure_category = ""
        self.safe_summary = ""
        self.refs: list[str] = []
        self._step_id = step_id
        self._item = "" if item is None else str(item)
        self._reporter = reporter
        self._results = results

    def _end(self, status: str, duration_ms: float) -> None:
        # One result past the limit is enough to have the run refused. A run cut short could pass for a match.
        if len(self._results) > MAX_STEPS:
            return
        ends = {COMPLETED: self.status, CANCELLED: ActivityStatus.SKIPPED}
        self._results.append(
            {
                "step_id": self._step_id,
                "status": ends.get(status, ActivityStatus.FAILED),
                "failure_category": self.failure_category,
                "safe_summary": self.safe_summary,
                "refs": self.refs,
                "completed_at": self._reporter.now(),
                "duration_ms": duration_ms,
                "item": self._item,
            }
        )


class Run(_Timed):
    """One side's attempt at a run. What its public attributes hold when the block ends is what gets reported."""

    def __init__(self, reporter: Reporter, identity: Mapping[str, Any]) -> None:
        self.status = COMPLETED
        self.failure_category = ""
        self.safe_summary = ""
        self.fields: dict[str, Scalar] = {}
        self.evidence_refs: list[str] = []
        self.verifier_result_refs: list[str] = []
        self.review_result_refs: list[str] = []
        self.claim_refs: list[str] = []
        self.knowledge_candidate_refs: list[str] = []
        self._reporter = reporter
        self._identity = identity
        self._steps: list[dict[str, Any]] = []
        self._pid = os.getpid()

    def step(self, step_id: str, item: str | int | None = None) -> Step:
        """A block that is reported as one result of the step. In a fan-out, `item` tells its copies apart."""
        return Step(step_id, item, self._reporter, self._steps)

    def _begin(self) -> None:
        self._pid = os.getpid()
        self._report_boundary(RunnerShadowBoundary.CLAIMED)
        self._report_boundary(RunnerShadowBoundary.EXECUTE_STARTED)
        self._reporter.report(Observation, self._identity, status="running")

    def _end(self, status: str, duration_ms: float) -> None:
        if os.getpid() != self._pid:  # a child that was forked inside the block leaves it too
            return
        outcome = {
            "status": self.status if status == COMPLETED else status,
            "failure_category": self.failure_category,
            "safe_summary": self.safe_summary,
            "evidence_refs": self.evidence_refs,
        }
        self._report_boundary(RunnerShadowBoundary.EXECUTE_FINISHED)
        self._report_boundary(RunnerShadowBoundary.REPORTED, **outcome)
        self._reporter.report(
            Observation,
            self._identity,
            **outcome,
            verifier_result_refs=self.verifier_result_refs,
            review_result_refs=self.review_result_refs,
            claim_refs=self.claim_refs,
            knowledge_candidate_refs=self.knowledge_candidate_refs,
            duration_ms=duration_ms,
            steps=self._steps,
            fields=self.fields,
        )

    def _report_boundary(self, boundary: RunnerShadowBoundary, **outcome: Any) -> None:
        # Events have no side. They are the current runner's, and the shadow's would read as a second claim.
        if self._identity["side"] == Side.CURRENT:
            attempt = {key: self._identity[key] for key in ("run", "attempt_count", "claim_id", "runner_id")}
            self._reporter.report(RunnerShadowEvent, attempt, boundary=boundary, **outcome)
