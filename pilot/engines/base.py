"""What an engine is to pilot: it lists runs, reads one, and may know a graph and a link. The rest is common to all."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar

from pilot.core.records.vocabulary import ActivityStatus
from pilot.engines.settings import Output, Source

Settings = TypeVar("Settings", bound=Source)


class RunStatus(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    COMPLETED = "completed"
    FAILED = "failed"
    TIMEOUT = "timeout"
    CANCELLED = "cancelled"

    @property
    def is_final(self) -> bool:
        return self not in (RunStatus.QUEUED, RunStatus.RUNNING)


@dataclass(frozen=True, slots=True)
class EngineStep:
    """How a task that started has ended, after its retries. `item` tells mapped copies apart."""

    name: str
    status: ActivityStatus
    item: str = ""
    started: datetime | None = None
    ended: datetime | None = None


@dataclass(frozen=True, kw_only=True)
class EngineRun:
    """A run in pilot's words. The same state in the engine always gives the same value, so it holds no reading's time.

    `params`, `outputs` and `listed` hold private text. Only what the source's file picks from them goes any further.
    """

    id: str  # the engine's own
    pipeline: str  # the DAG, flow, job or workflow type
    status: RunStatus
    at: datetime  # when it ended, or else when it was last queued or started
    trace_id: str = ""  # default: `id`. A run that the engine retried under a new id keeps that of its first attempt
    task_id: str = ""  # a second id, if the link needs one
    attempt: int = 1
    version: str = ""
    scheduled: datetime | None = None
    started: datetime | None = None
    resumed: datetime | None = None  # when it began again, if this is not its first result
    partition: str = ""
    params: Any = field(default=None, repr=False)
    steps: Sequence[EngineStep] = ()  # in any order
    outputs: Mapping[Output, Any] = field(default_factory=dict, repr=False)  # of those asked for, the ones that exist
    is_settled: bool = True  # False: the engine may yet record more of it, so it is read again
    listed: Any = field(default=None, repr=False)  # what `list_runs` leaves for `read_run`


class Page(NamedTuple):
    runs: Sequence[EngineRun]
    position: str = ""  # where the next page begins; empty after the last. It is stored: an offset, id or page token


class Graph(NamedTuple):
    upstream: Mapping[str, Sequence[str]]  # every step, with those that it waits for
    version: str = ""


class RunAddress(NamedTuple):
    """What is stored of a run, from which a link is built."""

    pipeline: str
    trace_id: str
    task_id: str = ""
    edition: str = ""


class Engine(ABC, Generic[Settings]):
    """One source's connection. It makes no call until it is asked, and what goes wrong is a `SourceError`."""

    title: ClassVar[str]
    settings: ClassVar[type[Source]]
    gathers: ClassVar[int] = 1  # the runs that `gather` takes at a time
    edition = ""  # a word for the version that answered, if links depend on it

    def __init__(self, source: Settings) -> None:
        self.source = source

    @abstractmethod
    def list_runs(self, since: datetime, position: str) -> Page:
        """The runs that were queued, started, ended or changed since then, in an order that paging can rely on.

        `since` is the same for every page of one listing. A run is read again if its `status` or `at` has changed.
        """

    def gather(self, runs: Sequence[EngineRun]) -> Sequence[EngineRun]:
        """The same runs, with whatever one call can fetch for them all put in `listed`. It comes before `read_run`."""
        return runs

    @abstractmethod
    def read_run(self, run: EngineRun, outputs: frozenset[Output]) -> Sequence[EngineRun]:
        """A listed run with its steps and those outputs, last; before it, any result that it has replaced.

        Empty if there is nothing to tell of it. Several threads call this at once.
        """

    def graph(self, pipeline: str) -> Graph | None:
        """As it is now."""
        return None

    @staticmethod
    @abstractmethod
    def link(source: Settings, run: RunAddress) -> str:
        """The run's page in the engine's own UI, or nothing if the file does not tell where that is."""

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        self.close()
