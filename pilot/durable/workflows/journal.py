"""pilot's own side of a workflow: where it reads what runners reported, and writes what it found."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

from pilot.core.records import RunnerShadowEvent, SafeAutomationRunRef
from pilot.core.records.keys import run_key
from pilot.core.records.recorder import InMemoryRunnerShadowRecorder
from pilot.core.records.reports import Observation
from pilot.core.records.vocabulary import Origin, RunnerShadowBoundary, Side
from pilot.core.settings import ComparisonSettings
from pilot.core.times import to_ns
from pilot.durable.outcomes import Outcome, Progress
from pilot.durable.requests import ChainShadowRequest


@dataclass(frozen=True, slots=True)
class RunnerRecord:
    """The events of a run's current side, and the settings that say what its statuses mean."""

    events: Sequence[RunnerShadowEvent]
    settings: ComparisonSettings


@dataclass(frozen=True, slots=True)
class JournalEntry:
    """What a workflow writes as it ends."""

    workflow_id: str
    outcome: Outcome
    sides: Sequence[Observation]
    origin: Origin
    replaces: bool = True  # if not, the sides are too incomplete to stand in for earlier ones


class Journal(Protocol):
    """Methods run inside steps, on many threads, and may run twice. They raise StoreBusyError to be tried again."""

    def runner_record(self, run: SafeAutomationRunRef) -> RunnerRecord: ...

    def failure_categories(self, project_id: str) -> Collection[str]: ...

    def shares_its_chain(self, request: ChainShadowRequest) -> bool:
        """Whether another intake has run on this chain and connection since this one first did."""
        ...

    def note_progress(self, workflow_id: str, progress: Progress) -> bool:
        """False asks the workflow to stop."""
        ...

    def write(self, entry: JournalEntry) -> None: ...

    def end_step(self) -> None:
        """Releases whatever the step's thread opened."""
        ...


def last_event(events: Iterable[RunnerShadowEvent], boundary: RunnerShadowBoundary) -> RunnerShadowEvent | None:
    """The latest at `boundary`. Ties go by content, so that the order of arrival never matters."""
    found = [event for event in events if event.boundary is boundary]
    return found[0] if len(found) == 1 else max(found, key=_recency, default=None)


def _recency(event: RunnerShadowEvent) -> tuple[int, int, bool, str]:
    time = to_ns(event.observed_at) if event.observed_at else 0
    return time, event.attempt_count, bool(event.failure_category), event.model_dump_json()


class MemoryJournal(InMemoryRunnerShadowRecorder):
    """The journal of an Engine outside the dashboard. Record runner events here, and read `filings`."""

    def __init__(self, failure_categories: Collection[str] = ()) -> None:
        super().__init__()
        self._categories = failure_categories
        self._cancelled: set[str] = set()
        self.progress: dict[str, Progress] = {}
        self.filings: dict[str, JournalEntry] = {}

    def cancel(self, workflow_id: str) -> None:
        """The workflow skips its remaining steps, and still writes its comparison."""
        self._cancelled.add(workflow_id)

    def runner_record(self, run: SafeAutomationRunRef) -> RunnerRecord:
        events = [event for event in self.events() if event.run and run_key(event.run) == run_key(run)]
        return RunnerRecord([event for event in events if event.side == Side.CURRENT], ComparisonSettings())

    def failure_categories(self, project_id: str) -> Collection[str]:
        return self._categories

    def shares_its_chain(self, request: ChainShadowRequest) -> bool:
        return False  # it keeps no requests

    def note_progress(self, workflow_id: str, progress: Progress) -> bool:
        self.progress[workflow_id] = progress
        return workflow_id not in self._cancelled

    def write(self, entry: JournalEntry) -> None:
        self.filings[entry.workflow_id] = entry

    def end_step(self) -> None:
        """Nothing is opened."""
