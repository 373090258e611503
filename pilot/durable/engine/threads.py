"""Which workflows have a thread in this process. DBOS leaves one pending if its database fails under it."""

import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

_GRACE_SECONDS = 1  # a workflow is also pending for a moment before its code starts, and after it ends


class WorkflowThreads:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._running: list[str] = []  # an id is here twice while a resumed workflow overlaps its old thread
        self._missed_since: dict[str, float] = {}

    @contextmanager
    def running(self, workflow_id: str) -> Iterator[None]:
        with self._lock:
            self._running.append(workflow_id)
            self._missed_since.pop(workflow_id, None)
        try:
            yield
        finally:
            with self._lock:
                self._running.remove(workflow_id)

    def stranded(self, pending_ids: Iterable[str]) -> list[str]:
        """Those that have no thread now, and had none at an earlier look."""
        now = time.monotonic()
        with self._lock:
            missed = set(pending_ids).difference(self._running)
            self._missed_since = {one: self._missed_since.get(one, now) for one in missed}
            return [one for one, since in self._missed_since.items() if now - since >= _GRACE_SECONDS]
