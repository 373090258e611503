"""What a worker does for the durable shadow."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from django.conf import settings

from pilot.core.errors import ConflictError
from pilot.durable import working
from pilot.durable.conf import load_settings
from pilot.durable.deriving import derive
from pilot.jobs.registry import BACKLOGS, Payload, every, handles, while_working

if TYPE_CHECKING:
    from pilot.durable.engine import Engine

_engine: "Engine | None" = None


@contextmanager
def run_engine(worker_name: str) -> Iterator[None]:
    global _engine
    with working.open_engine(worker_name) as _engine:
        try:
            yield
        finally:
            _engine = None


def running_engine() -> "Engine":
    if _engine is None:
        raise ConflictError("engine_not_started", "the engine runs only in a worker")
    return _engine


def derive_runs(payload: Payload) -> None:
    derive(payload["run_ids"])


def forget_history(payload: Payload) -> None:
    running_engine().forget(payload["workflow_ids"])


if settings.PILOT.durable_enabled:
    load_settings()  # a wrong connection is refused at the start, and not by the first workflow that needs it
    BACKLOGS.append("SELECT created_ns FROM durable_execution WHERE state = 'queued' ORDER BY id LIMIT 1")
    while_working(run_engine)
    handles("durable.derive")(derive_runs)
    handles("durable.forget")(forget_history)
    every(0.2)(lambda: working.hand_over(running_engine()))
    every(2)(lambda: working.take_over(running_engine()))
    every(10)(lambda: working.reconcile(running_engine()))
    every(300)(lambda: working.forget_old_history(running_engine()))
