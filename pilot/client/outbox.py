"""One process's bounded queue of screened records, and the thread that empties it."""

import atexit
import multiprocessing
import multiprocessing.util
import os
import random
import sys
import threading
import time
import weakref
from collections import defaultdict, deque
from contextlib import suppress
from functools import cache

from pilot.client.stats import Stats, StatsCounter
from pilot.client.transport import Delivered, Transport, TryAgain
from pilot.core.backoff import Backoff
from pilot.core.errors import Problem

_BATCH_RECORDS = 500
_BATCH_BYTES = 512 * 1024  # under the 1 MiB that proxies commonly allow
_LINGER_SECONDS = 0.2
_IDLE_SECONDS = 10
_BACKOFF = Backoff(first_seconds=0.25, longest_seconds=30)
_HURRIED_BACKOFF_SECONDS = 0.1
_TRIES_WHILE_CLOSING = 3
_TRIES_AFTER_SERVER_ERROR = 8

_FULL = Problem(None, "queue_full", "the queue is full, because the server is down or cannot keep up")
_CLOSED = Problem(None, "closed", "the client was already closed")
_UNSENT = Problem(None, "unsent_at_close", "the server had not taken it when the client closed")
_SERVER_ERROR = Problem(None, "server_error", "the server failed on its batch again and again")

_jitter = random.SystemRandom()  # leaves the runner's seeded generator alone
_outboxes: "weakref.WeakSet[Outbox]" = weakref.WeakSet()


class Outbox:
    def __init__(self, transport: Transport | None, *, max_bytes: int, exit_timeout: float) -> None:
        self.counter = StatsCounter()
        self.pid = os.getpid()
        self.exit_timeout = exit_timeout
        self._transport = transport
        self._max_bytes = max_bytes
        # Re-entrant, so that a signal handler or a finalizer may report in the middle of another report.
        self._changed = threading.Condition(threading.RLock())
        self._queues: defaultdict[str, deque[bytes]] = defaultdict(deque)
        self._count = 0  # this and _bytes include the batch that is being sent
        self._bytes = 0
        self._candidates = 0
        self._flushes = 0
        self._is_sending = False
        self._is_closing = False
        self._is_closed = False
        _outboxes.add(self)
        if multiprocessing.parent_process():
            _close_all_when_child_ends(self.pid)

    def put(self, route: str, record: bytes) -> None:
        with self._changed:
            if self._is_closed:
                refusal = _CLOSED
            elif self._bytes + sys.getsizeof(record) > self._max_bytes:
                refusal = _FULL
            else:
                if not self._is_sending:
                    threading.Thread(target=self._send_until_idle, name="pilot-client", daemon=True).start()
                    self._is_sending = True
                self._queues[route].append(record)
                self._count += 1
                self._bytes += sys.getsizeof(record)
                if self._count in (1, _BATCH_RECORDS):
                    self._changed.notify_all()
                return
        self.counter.dropped(refusal)

    def candidate_started(self) -> None:
        """An experiment's candidate is under way, and a flush should wait for its report."""
        with self._changed:
            self._candidates += 1

    def candidate_ended(self) -> None:
        with self._changed:
            self._candidates -= 1
            self._changed.notify_all()

    def stats(self) -> Stats:
        with self._changed:
            return self.counter.stats(self._count)

    def flush(self, timeout: float) -> bool:
        with self._changed:
            self._flushes += 1
            self._changed.notify_all()
            try:
                self._changed.wait_for(lambda: self._is_closed or not (self._count or self._candidates), timeout)
                return not (self._count or self._candidates)
            finally:
                self._flushes -= 1

    def begin_closing(self) -> None:
        with self._changed:
            self._is_closing = True
            self._changed.notify_all()

    def close(self, timeout: float) -> None:
        self.begin_closing()
        self.flush(timeout)
        self._give_up()

    def _give_up(self) -> None:
        with self._changed:
            if unsent := self._count:
                self.counter.dropped(_UNSENT, unsent)
            self._queues.clear()
            self._count = self._bytes = 0
            self._is_closed = True
            self._changed.notify_all()

    def _is_hurried(self) -> bool:
        return self._is_closing or self._flushes > 0

    def _send_until_idle(self) -> None:
        while batch := self._next_batch():
            route, records = batch
            delivered = self._deliver(route, records)
            if delivered is None:
                self._give_up()
                return
            if self._is_closed:  # the batch was already counted as unsent
                return
            for problem in delivered.refused:
                self.counter.dropped(problem)
            with self._changed:
                if not self._is_closed:
                    self.counter.sent(len(records) - len(delivered.refused))
                    self._count -= len(records)
                    self._bytes -= sum(map(sys.getsizeof, records))
                    self._changed.notify_all()

    def _next_batch(self) -> tuple[str, list[bytes]] | None:
        with self._changed:
            if self._changed.wait_for(lambda: self._count or self._is_closed, _IDLE_SECONDS):
                self._changed.wait_for(lambda: self._count >= _BATCH_RECORDS or self._is_hurried(), _LINGER_SECONDS)
            if not self._count:
                self._is_sending = False
                return None
            # Routes take turns: the one that is served goes to the back.
            route = next(iter(self._queues))
            queue = self._queues.pop(route)
            records = [queue.popleft()]
            size = len(records[0])
            while queue and len(records) < _BATCH_RECORDS and (size := size + len(queue[0])) <= _BATCH_BYTES:
                records.append(queue.popleft())
            if queue:
                self._queues[route] = queue
            return route, records

    def _deliver(self, route: str, records: list[bytes]) -> Delivered | None:
        """Tries until the batch is settled, or the client closes. The server takes a repeat as a duplicate."""
        failures = server_errors = tries_while_closing = 0
        while not self._is_closed and tries_while_closing < _TRIES_WHILE_CLOSING:
            tries_while_closing += self._is_closing
            outcome = self._post(route, records)
            if isinstance(outcome, Delivered):
                return outcome
            # A batch that crashes the server must not hold up the ones behind it for ever.
            server_errors += outcome.status == 500
            if server_errors == _TRIES_AFTER_SERVER_ERROR:
                return Delivered([_SERVER_ERROR] * len(records))
            cause = f"answers {outcome.status}" if outcome.status else "cannot be reached"
            self.counter.warn_once("retrying", "pilot %s. Records are queued, and will be sent again.", cause)
            wait = _BACKOFF.pause(failures, asked=outcome.after, jitter=_jitter.uniform(0.5, 1))
            failures += 1
            time.sleep(_HURRIED_BACKOFF_SECONDS)
            with self._changed:
                self._changed.wait_for(self._is_hurried, wait - _HURRIED_BACKOFF_SECONDS)
        return None

    def _post(self, route: str, records: list[bytes]) -> Delivered | TryAgain:
        with suppress(Exception):  # nothing may end this thread, or print a traceback in the runner's output
            if self._transport:
                return self._transport.post(route, records)
        return TryAgain()


@atexit.register
def _close_all() -> None:
    """The clients of a process close side by side, so the wait is the longest of their bounds and not the sum."""
    with suppress(Exception):
        began = time.monotonic()
        outboxes = [outbox for outbox in _outboxes if outbox.pid == os.getpid()]
        for outbox in outboxes:
            outbox.begin_closing()
        for outbox in outboxes:
            outbox.close(began + outbox.exit_timeout - time.monotonic())


@cache
def _close_all_when_child_ends(pid: int) -> None:
    """Once for each child of multiprocessing, which skips atexit but runs that module's own finalizers."""
    multiprocessing.util.Finalize(None, _close_all, exitpriority=0)
