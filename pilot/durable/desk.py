"""One thread that does all of the workflows' work on pilot's database, in batches.

A workflow's own thread then opens no connection, and workflows that finish together share one commit.
"""

import queue
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any, Protocol, TypeVar

from django.db import InterfaceError, InternalError, OperationalError, connection

from pilot.durable.faults import StoreBusyError
from pilot.storage.transactions import pause_for_other_writers

Item = TypeVar("Item")
Result = TypeVar("Result")
Work = Callable[[list[Any]], Sequence[Any]]
_Order = tuple[Work, Any, Future[Any]]

# A batch costs little more than one item, so under load it pays to let orders gather.
_ROUND_SECONDS = 0.05


class Ask(Protocol):
    def __call__(self, work: Callable[[list[Item]], Sequence[Result]], item: Item) -> Result:
        """`work` takes a batch of items, and returns a result for each."""
        ...


def at_once(work: Callable[[list[Item]], Sequence[Result]], item: Item) -> Result:
    """In place of a desk: on the caller's own thread."""
    return work([item])[0]


class Desk:
    def __init__(self) -> None:
        self._orders: queue.SimpleQueue[_Order | None] = queue.SimpleQueue()
        self._lock = threading.Lock()
        self._is_open = True
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def ask(self, work: Callable[[list[Item]], Sequence[Result]], item: Item) -> Result:
        answer: Future[Result] = Future()
        with self._lock:
            if not self._is_open:
                raise StoreBusyError
            self._orders.put((work, item, answer))
        return answer.result()

    def close(self) -> None:
        with self._lock:
            self._is_open = False
            self._orders.put(None)
        self._thread.join(timeout=3)

    def _serve(self) -> None:
        waiting: list[_Order | None] = []
        while None not in waiting:
            waiting = [self._orders.get(), *(self._orders.get() for _ in range(self._orders.qsize()))]
            next_round = time.monotonic() + _ROUND_SECONDS
            batches: dict[Work, list[_Order]] = defaultdict(list)
            for order in filter(None, waiting):
                batches[order[0]].append(order)
            for work, orders in batches.items():
                _carry_out(work, orders)
            pause_for_other_writers()
            time.sleep(max(0, next_round - time.monotonic()))
        connection.close()


def _carry_out(work: Work, orders: list[_Order]) -> None:
    try:
        results = work([item for _, item, _ in orders])
    except (OperationalError, InterfaceError, InternalError):  # the last is what a read-only PostgreSQL raises
        connection.close()  # after a database restart, only a new connection works
        for _, _, answer in orders:
            answer.set_exception(StoreBusyError())
    except Exception as fault:
        if len(orders) == 1:
            orders[0][2].set_exception(fault)
        else:  # one bad item must not cost the others
            for order in orders:
                _carry_out(work, [order])
    else:
        for (_, _, answer), result in zip(orders, results, strict=True):
            answer.set_result(result)
