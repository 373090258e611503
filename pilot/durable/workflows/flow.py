"""What the workflows share: checkpointed steps, the trace, the rule for failures, and the comparison that ends it."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NoReturn, TypeVar

from dbos import DBOS

from pilot.core.errors import RefusedError
from pilot.core.records import SafeAutomationRunRef
from pilot.core.records.reports import Observation, ShadowComparison
from pilot.core.records.vocabulary import ActivityStatus, Origin
from pilot.core.times import from_ns
from pilot.core.validation.base import Record
from pilot.core.validation.values import checked_summary
from pilot.durable.adapters.connections import Connection, serves
from pilot.durable.adapters.faults import ADVICE, Advice, Fault, PortError, ScreenError, StoreBusyError, log_fault
from pilot.durable.adapters.screen import ScreenedPorts
from pilot.durable.outcomes import Outcome, Progress, Stage, State, Stop, TraceStep
from pilot.durable.requests import POSTED, Request
from pilot.durable.workflows.journal import Journal, JournalEntry

R = TypeVar("R", bound=Record)
T = TypeVar("T")

WRITE_COMPARISON = "write_comparison"
SHOWN_REFS = 20
_BUSY_PAUSE_SECONDS = 1


class LeftPending(BaseException):
    """Not an Exception, which DBOS would record: the workflow stays pending, to be resumed."""


class _Halt(Exception):
    pass


@dataclass(frozen=True, slots=True)
class Runtime:
    connections: Mapping[str, Connection]
    journal: Journal
    closed: threading.Event


@dataclass(frozen=True, slots=True)
class Failure:
    fault: Fault
    detail: str = ""

    @property
    def advice(self) -> Advice:
        advice = ADVICE[self.fault]
        reason = phrase(advice.reason + " ({})", self.detail) if self.detail else advice.reason
        return Advice(reason, advice.next_action, advice.category)


def phrase(template: str, *values: object) -> str:
    """A summary with safe values put in. Should they spell a leak, or too much, together, they are left out."""
    try:
        return checked_summary(template.format(*values))
    except RefusedError:
        return template.format(*"…" * len(values))


class Flow:
    """One run of a workflow's code. `blocked` goes on; `failed` leaves the `until_failure` block."""

    def __init__(self, runtime: Runtime, workflow_id: str, request: Request, *, reports_progress: bool = True) -> None:
        self.workflow_id = workflow_id
        self.journal = runtime.journal
        self.trace: list[TraceStep] = []
        self.stages: list[Stage] = []
        self.stage = ""
        self.stop: Stop | None = None
        self.failed = False
        self.cancelled = False
        self._runtime, self._request = runtime, request
        self._reports_progress = reports_progress
        self._expected: list[tuple[str, str]] = []
        self._first_ns = self._last_ns = 0
        self._step_began_ns: int | None = None

    @property
    def now(self) -> datetime:
        """When the latest checkpoint ended."""
        return from_ns(self._last_ns)

    @property
    def duration_ms(self) -> int:
        return max(0, self._last_ns - self._first_ns) // 10**6

    @property
    def state(self) -> State:
        if self.failed:
            return State.CANCELLED if self.cancelled else State.FAILED
        return State.BLOCKED if self.stop else State.COMPLETED

    def expect(self, steps: Iterable[str], stage: str = "") -> None:
        """Names steps to come, so that those never reached show as skipped."""
        self._expected += [(stage, step) for step in steps]

    @contextmanager
    def until_failure(self) -> Iterator[None]:
        with suppress(_Halt):
            yield
        self.stage = ""
        self.skip_the_rest()

    def skip_the_rest(self, keep: str = "") -> None:
        for stage, step in self._expected:
            if step != keep:
                self.trace.append(TraceStep(activity=step, stage=stage, status=ActivityStatus.SKIPPED))
        self._expected = [(stage, step) for stage, step in self._expected if step == keep]

    def call(self, step: str, answer_type: type[R], activity: Callable[[ScreenedPorts], R]) -> R:
        """Runs an activity as a checkpoint. If it fails, so does `step`."""
        answer = self.attempt(step, answer_type, activity)
        if isinstance(answer, Failure):
            self.fail(step, answer)
        return answer

    def attempt(self, step: str, answer_type: type[R], activity: Callable[[ScreenedPorts], R]) -> R | Failure:
        """Like `call`, but hands back a failure."""

        def work() -> R:
            wanted = not self._reports_progress or self.journal.note_progress(self.workflow_id, self._progress(step))
            if not wanted and not self.failed:  # what runs after a failure belongs to the comparison
                raise PortError(Fault.CANCELLED)
            return activity(self._ports())

        return self._checkpoint(step, answer_type, work)

    def sleep(self, seconds: float) -> None:
        self._stay_open()
        DBOS.sleep(seconds)

    def patched(self, name: str) -> bool:
        """False in a workflow that had already passed this point when the change `name` was made."""
        return DBOS.patch(name)

    def ok(self, step: str, summary: str, refs: Sequence[str] = ()) -> None:
        self._record(step, ActivityStatus.OK, summary, refs)

    def block(self, step: str, advice: Advice, refs: Sequence[str] = ()) -> None:
        self._record(step, ActivityStatus.BLOCKED, advice.reason, refs, advice.category)
        self.stop = self.stop or self._stop_at(step, advice)

    def fail(self, step: str, why: Advice | Failure, refs: Sequence[str] = ()) -> NoReturn:
        advice = why.advice if isinstance(why, Failure) else why
        self._record(step, ActivityStatus.FAILED, advice.reason, refs, advice.category)
        if not self.failed:
            self.failed, self.stop = True, self._stop_at(step, advice)
            self.cancelled = isinstance(why, Failure) and why.fault is Fault.CANCELLED
        raise _Halt

    def finish(
        self,
        run: SafeAutomationRunRef,
        fields: Mapping[str, str],
        sides: Sequence[Observation],
        origin: Origin,
        *,
        replaces: bool = True,
    ) -> Outcome:
        """Writes the comparison: always, and last."""
        comparison = ShadowComparison(run=run, fields={**fields, "workflow": self._request.kind, "state": self.state})
        connection = self._runtime.connections.get(self._request.connection)

        def write() -> Outcome:
            try:
                if connection and connection.write_comparisons:
                    self._ports().write_shadow_comparison(self._request.run, comparison.fields)
                failure = None
            except PortError as error:
                failure = _failure_of(error)
            self._last_ns = time.time_ns()
            outcome = self._outcome(comparison, failure, has_result=bool(sides) or not self._request.changes_a_system)
            self.journal.write(JournalEntry(self.workflow_id, outcome, sides, origin, replaces))
            return outcome

        outcome = self._checkpoint(WRITE_COMPARISON, Outcome, write)
        if isinstance(outcome, Failure):
            raise PortError(outcome.fault)
        return outcome

    def connection_is_a_sandbox(self) -> bool:
        connection = self._runtime.connections.get(self._request.connection)
        return bool(connection and connection.sandbox)

    def _outcome(self, comparison: ShadowComparison, failure: Failure | None, *, has_result: bool) -> Outcome:
        # The write may be tried again, so this leaves the flow as it was.
        state, stop = self.state, self.stop
        if failure:
            advice = failure.advice
            last = self._result(WRITE_COMPARISON, ActivityStatus.FAILED, advice.reason, (), advice.category)
            if not self.failed:
                state, stop = State.FAILED, self._stop_at(WRITE_COMPARISON, advice)
        else:
            last = self._result(WRITE_COMPARISON, ActivityStatus.OK, f"Wrote {len(comparison.fields)} fields", (), "")
        return Outcome(
            state=state,
            trace=(*self.trace, last),
            stages=tuple(self.stages),
            stop=stop,
            comparison=comparison,
            has_result=has_result,
        )

    def _checkpoint(self, step: str, answer_type: type[R], work: Callable[[], R]) -> R | Failure:
        fresh: list[R] = []

        def body() -> dict[str, Any]:
            began = time.time_ns()
            try:
                fresh.append(self._patiently(work))
                result: dict[str, Any] = {"answer": fresh[0].model_dump(mode="json", exclude_defaults=True)}
            except PortError as error:
                failure = _failure_of(error)
                result = {"fault": failure.fault.value, "detail": failure.detail}
            finally:
                self.journal.end_step()
            self._stay_open()  # a call that failed because the engine closed under it has not really failed
            return {"began": began, "ended": time.time_ns(), **result}

        self._stay_open()
        saved = DBOS.run_step({"name": step}, body)
        self._first_ns, self._last_ns = self._first_ns or saved["began"], saved["ended"]
        self._step_began_ns = self._step_began_ns or saved["began"]
        if "fault" in saved:
            return Failure(Fault(saved["fault"]), saved["detail"])
        return fresh[0] if fresh else answer_type.from_stored(saved["answer"])

    def _patiently(self, work: Callable[[], T]) -> T:
        while True:
            try:
                return work()
            except StoreBusyError as busy:
                log_fault("a step waits for the database", busy)
            self.journal.end_step()
            self._runtime.closed.wait(_BUSY_PAUSE_SECONDS)
            self._stay_open()

    def _stay_open(self) -> None:
        if self._runtime.closed.is_set():
            raise LeftPending

    def _ports(self) -> ScreenedPorts:
        name, project_id = self._request.connection, self._request.project_id
        connection = self._runtime.connections.get(name)
        if connection is None or not serves(connection, project_id):
            raise PortError(Fault.NO_CONNECTION)
        if self._request.changes_a_system and not connection.sandbox:
            raise PortError(Fault.NOT_A_SANDBOX)
        categories = None if name == POSTED else lambda: self.journal.failure_categories(project_id)
        return ScreenedPorts(connection, categories, self.journal.end_step)

    def _progress(self, step: str) -> Progress:
        return Progress(trace=tuple(self.trace), stages=tuple(self.stages), stop=self.stop, active_step=step)

    def _record(self, step: str, status: ActivityStatus, summary: str, refs: Sequence[str], category: str = "") -> None:
        self.trace.append(self._result(step, status, summary, refs, category))
        self._step_began_ns = None
        if (self.stage, step) in self._expected:
            self._expected.remove((self.stage, step))

    def _result(self, step: str, status: ActivityStatus, summary: str, refs: Sequence[str], category: str) -> TraceStep:
        began = self._step_began_ns
        return TraceStep(
            activity=step,
            stage=self.stage,
            status=status,
            failure_category=str(category),
            safe_summary=summary,
            refs=tuple(filter(None, refs[:SHOWN_REFS])),
            completed_at=self.now,
            duration_ms=None if began is None else max(0, self._last_ns - began) // 10**6,
        )

    def _stop_at(self, step: str, advice: Advice) -> Stop:
        return Stop(stage=self.stage, step=step, reason=advice.reason, next_action=advice.next_action)


def _failure_of(error: PortError) -> Failure:
    return Failure(error.fault, error.detail if isinstance(error, ScreenError) else "")
