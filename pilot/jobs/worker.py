"""The worker: a heartbeat, the job queue, each periodic task and each service, until it is told to stop."""

import logging
import secrets
import threading
import time
from contextlib import ExitStack, suppress
from functools import partial

from django.db import DatabaseError, connection

from pilot.core.times import DAY
from pilot.jobs.models import Worker
from pilot.jobs.registry import SERVICES, TASKS, Task
from pilot.jobs.selectors import HEARTBEAT_SECONDS
from pilot.jobs.services import run_next
from pilot.storage.transactions import pause_for_other_writers, write_transaction

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.2
_PAUSE_AFTER_FAULT_SECONDS = 2


def work(stop: threading.Event) -> None:
    name = f"worker-{secrets.token_hex(4)}"
    now = time.time_ns()
    with write_transaction():
        Worker.objects.filter(seen_ns__lt=now - DAY).delete()
    beat = partial(_beat, name, now)
    beat()
    threads = [_start(beat, HEARTBEAT_SECONDS, stop)]
    try:
        with ExitStack() as services:
            for service in SERVICES:
                services.enter_context(service(name))
            threads += [_start(task, seconds, stop) for task, seconds in [(run_next, _POLL_SECONDS), *TASKS]]
            logger.info("worker started", extra={"facts": {"worker": name}})
            while not stop.wait(0.5):
                pass
            deadline = time.monotonic() + 3
            for thread in threads:
                thread.join(max(deadline - time.monotonic(), 0))
    finally:
        stop.set()
        with suppress(DatabaseError), write_transaction():
            Worker.objects.filter(name=name).update(stopped=True)


def _beat(name: str, started_ns: int) -> None:
    with write_transaction():
        if not Worker.objects.filter(name=name).update(seen_ns=time.time_ns()):
            Worker.objects.create(name=name, started_ns=started_ns, seen_ns=time.time_ns())


def _start(task: Task, seconds: float, stop: threading.Event) -> threading.Thread:
    def repeat() -> None:
        while not stop.is_set():
            try:
                pause = 0 if task() else seconds
            except Exception:
                logger.exception("a background task failed and will be tried again")
                connection.close()  # after a database restart, only a new connection works
                pause = _PAUSE_AFTER_FAULT_SECONDS
            pause_for_other_writers()
            stop.wait(pause)
        connection.close()

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    return thread
