"""One thread that does all of the workflows' work on pilot's database, in batches.

A workflow's own thread then opens no connection, and workflows that finish together share one commit.
"""

import queue
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any, TypeVar

from django.db import InterfaceError, InternalError, OperationalError, connection

from pilot.durable.adapters.faults import StoreBusyError
from pilot.storage.transactions import pause_for_other_writers

Item = TypeVar("Item")
Result = TypeVar("Result")
Work = Callable[[list[Any]], Sequence[Any]]
_Call = tuple[Work, Any, Future[Any]]

# A batch costs little more than one item, so under load it pays to let calls gather.
_ROUND_SECONDS = 0.05


class DatabaseThread:
    def __init__(self) -> None:
        self._calls: queue.SimpleQueue[_Call | None] = queue.SimpleQueue()
        self._lock = threading.Lock()
        self._is_open = True
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def ask(self, work: Callable[[list[Item]], Sequence[Result]], item: Item) -> Result:
        answer: Future[Result] = Future()
        with self._lock:
            if not self._is_open:
                raise StoreBusyError
            self._calls.put((work, item, answer))
        return answer.result()

    def close(self) -> None:
        with self._lock:
            self._is_open = False
            self._calls.put(None)
        self._thread.join(timeout=3)

    def _serve(self) -> None:
        waiting: list[_Call | None] = []
        while None not in waiting:
            waiting = [self._calls.get(), *(self._calls.get() for _ in range(self._calls.qsize()))]
            next_round = time.monotonic() + _ROUND_SECONDS
            batches: dict[Work, list[_Call]] = defaultdict(list)
            for call in filter(None, waiting):
                batches[call[0]].append(call)
            for work, calls in batches.items():
                _run_batch(work, calls)
            pause_for_other_writers()
            time.sleep(max(0, next_round - time.monotonic()))
        connection.close()


def _run_batch(work: Work, calls: list[_Call]) -> None:
    try:
        results = work([item for _, item, _ in calls])
    except (OperationalError, InterfaceError, InternalError):  # the last is what a read-only PostgreSQL raises
        connection.close()  # after a database restart, only a new connection works
        for _, _, answer in calls:
            answer.set_exception(StoreBusyError())
    except Exception as fault:
        if len(calls) == 1:
            calls[0][2].set_exception(fault)
        else:  # one bad item must not cost the others
            for call in calls:
                _run_batch(work, [call])
    else:
        for (_, _, answer), result in zip(calls, results, strict=True):
            answer.set_result(result)
