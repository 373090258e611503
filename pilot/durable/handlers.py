"""What a worker does for the durable shadow."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from django.conf import settings

from pilot.core.errors import ConflictError
from pilot.durable.options import durable_options
from pilot.durable.services import forget_runs
from pilot.durable.worker import outbox, recovery
from pilot.durable.worker.deriving import derive
from pilot.durable.worker.startup import open_engine
from pilot.jobs.kinds import DERIVE_SHADOWS, FORGET_HISTORY, RUNS_REMOVED, DeriveShadows, ForgetHistory, RunsRemoved
from pilot.jobs.registry import BACKLOGS, every, handles, while_working

if TYPE_CHECKING:
    from pilot.durable.engine.engine import Engine

_engine: "Engine | None" = None


@contextmanager
def run_engine(worker_name: str) -> Iterator[None]:
    global _engine
    with open_engine(worker_name) as _engine:
        try:
            yield
        finally:
            _engine = None


def running_engine() -> "Engine":
    if _engine is None:
        raise ConflictError("engine_not_started", "the engine runs only in a worker")
    return _engine


def derive_runs(payload: DeriveShadows) -> None:
    derive(payload["run_ids"])


def forget_history(payload: ForgetHistory) -> None:
    running_engine().forget(payload["workflow_ids"])


@handles(RUNS_REMOVED)
def runs_removed(payload: RunsRemoved) -> None:
    forget_runs(payload["run_ids"])


if settings.PILOT.durable_enabled:
    durable_options()  # a wrong connection is refused at the start, and not by the first workflow that needs it
    BACKLOGS.append("SELECT created_ns FROM durable_execution WHERE state = 'queued' ORDER BY id LIMIT 1")
    while_working(run_engine)
    handles(DERIVE_SHADOWS)(derive_runs)
    handles(FORGET_HISTORY)(forget_history)
    every(0.2)(lambda: outbox.hand_over(running_engine()))
    every(2)(lambda: recovery.take_over(running_engine()))
    every(10)(lambda: recovery.reconcile(running_engine()))
    every(300)(lambda: recovery.forget_old_history(running_engine()))
