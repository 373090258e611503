"""One process's way out: the thread that empties its backlog, and the waits for that thread."""

import asyncio
import atexit
import multiprocessing
import multiprocessing.util
import os
import random
import threading
import time
import weakref
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache
from pathlib import Path

from pilot.client.backlog import Backlog, Batch, Entry
from pilot.client.open_runs import OpenRuns
from pilot.client.spool import Spool
from pilot.client.stats import LEFT_IN_SPOOL, SERVER_DOWN, StatsCounter
from pilot.client.transport import Delivered, Transport, TryAgain
from pilot.core.backoff import Backoff
from pilot.core.errors import Problem

_LINGER_SECONDS = 0.2
_IDLE_SECONDS = 10
_BACKOFF = Backoff(first_seconds=0.25, longest_seconds=30)
_HURRIED_PAUSE_SECONDS = 0.1
_TRIES_WHILE_CLOSING = 3
TRIES_AFTER_SERVER_ERROR = 8
_BRIEF_FLUSH_SHARE = 0.05  # of the process's time, once the first `exit_timeout` seconds are spent

_SERVER_ERROR = Problem(None, "server_error", "the server failed on its batch again and again")
_EXPIRED = Problem(None, "expired", "it had waited in the spool for 30 days, and its room was needed")

_jitter = random.SystemRandom()  # leaves the runner's seeded generator alone
_outboxes: "weakref.WeakSet[Outbox]" = weakref.WeakSet()
_exiting: set[int] = set()  # process ids


@dataclass(frozen=True, slots=True)
class Limits:
    exit_timeout: float
    max_queue_bytes: int
    max_spool_bytes: int


class _Turn(Enum):
    MORE = auto()  # a full batch was sent
    SENT = auto()
    EMPTY = auto()
    LATER = auto()  # empty but for files that are not yet ours to send
    BUSY = auto()  # empty but for files that another process holds
    FAILED = auto()


class Outbox:
    def __init__(self, transport: Transport | None, folder: Path | None, limits: Limits) -> None:
        self.counter = counter = StatsCounter()
        self.pid = os.getpid()
        self.exit_timeout = limits.exit_timeout
        spool = None
        if transport and folder:
            owner = (transport.root, transport.token)
            spool = Spool(folder, *owner, limits.max_spool_bytes, lambda count: counter.dropped(_EXPIRED, count))
        self.backlog = Backlog(spool, counter, limits.max_queue_bytes)
        self.open_runs = OpenRuns(spool) if spool else None
        self._transport = transport
        self._changed = threading.Condition(threading.RLock())
        self._has_news = False
        self._candidates = 0
        self._flushes = 0
        self._flushed_ns = time.time_ns()  # when the latest flush began, or the client
        self._asked = self._emptied = 0  # how many flushes there were in all, and before the last empty turn
        self._tries = self._failures = self._server_errors = 0
        self._trouble = TryAgain()
        self._wait_seconds, self._waited_at = 0.0, float("-inf")
        self._is_sending = False
        self.is_closed = False
        _outboxes.add(self)

    def put(self, entries: Sequence[Entry], *, can_wait: bool = False) -> bool:
        """True if they are safe from this process's end."""
        is_on_disk = self.backlog.add(entries, can_wait=can_wait)
        if not self._has_news or self.is_closed or not self._is_sending:
            self.wake()
        return is_on_disk

    def wake(self) -> None:
        with self._changed:
            self._has_news, self.is_closed = True, False
            self._changed.notify_all()
            if not self._is_sending and self._transport:
                if multiprocessing.parent_process():
                    _close_all_when_child_ends(self.pid)
                with suppress(RuntimeError):  # Python 3.12 starts no thread at exit; a flush then does the sending
                    threading.Thread(target=self._send_until_idle, name="pilot-client", daemon=True).start()
                    self._is_sending = True

    def secure(self, *, is_on_disk: bool, may_wait: bool = True) -> None:
        """After a result: a brief flush, if nothing else would keep or send it. An event loop is never held up."""
        is_exiting = self.pid in _exiting
        if is_exiting or (may_wait and not is_on_disk and asyncio._get_running_loop() is None):
            self._flush_briefly()
        if is_exiting:
            self.backlog.empty_the_queue()

    def _flush_briefly(self) -> None:
        began = time.monotonic()
        allowed = min(self._wait_seconds + (began - self._waited_at) * _BRIEF_FLUSH_SHARE, self.exit_timeout)
        if allowed >= min(_LINGER_SECONDS, self.exit_timeout) and not self._failures:
            self.flush(allowed, tries=1, with_candidates=False)
            self._waited_at = time.monotonic()
            self._wait_seconds = allowed - (self._waited_at - began)

    def candidate_started(self) -> None:
        """An experiment's candidate is under way, and a flush should wait for its report."""
        with self._changed:
            self._candidates += 1

    def candidate_ended(self) -> None:
        with self._changed:
            self._candidates -= 1
            self._changed.notify_all()

    def flush(self, timeout: float, *, tries: int | None = None, with_candidates: bool = True) -> bool:
        """It stops early after `tries` failures in a row, or a refusal that waiting will not mend."""
        deadline = time.monotonic() + timeout
        with self._changed:
            self._flushes += 1
            self._changed.notify_all()
            try:
                is_whole = self._changed.wait_for(lambda: not (with_candidates and self._candidates), timeout)
                return self._await_empty(deadline, tries) and is_whole and not self.backlog.has_set_aside
            finally:
                self._flushes -= 1

    def _await_empty(self, deadline: float, tries: int | None) -> bool:
        if not (self.backlog.in_memory or self.backlog.waiting_files()):
            return True
        self._asked = ticket = self._asked + 1
        self._flushed_ns, tried = time.time_ns(), self._tries

        def is_over() -> bool:
            failures = min(self._tries - tried, self._failures)
            return self._emptied >= ticket or (failures > 0 and (failures == tries or bool(self._trouble.refusal)))

        self.wake()
        while not is_over() and (left := deadline - time.monotonic()) > 0:
            if self._is_sending:
                self._changed.wait(left)
            elif self._take_turn(left) in (_Turn.BUSY, _Turn.FAILED):
                time.sleep(_HURRIED_PAUSE_SECONDS)
        return self._emptied >= ticket

    def stop(self) -> None:
        """The thread ends, until there is more to send."""
        with self._changed:
            self.is_closed = True
            self._changed.notify_all()

    def close(self, timeout: float) -> None:
        if self.open_runs:
            self.open_runs.tidy()
        self.flush(timeout, tries=_TRIES_WHILE_CLOSING)
        self.stop()
        self.backlog.empty_the_queue()
        if waiting := self.backlog.stats().queued:
            message = "pilot has not taken %d records. They wait in the spool, for the next client or `pilot flush`."
            self.counter.warn_once(LEFT_IN_SPOOL, message, waiting)

    def _send_until_idle(self) -> None:
        turn = _Turn.EMPTY
        while self._rest_after(turn):
            turn = self._take_turn()

    def _rest_after(self, turn: _Turn) -> bool:
        """False if the thread is to end."""
        if turn in (_Turn.BUSY, _Turn.FAILED):
            time.sleep(_HURRIED_PAUSE_SECONDS)
        with self._changed:
            if turn is _Turn.FAILED:
                pause = _BACKOFF.pause(self._failures - 1, asked=self._trouble.after, jitter=_jitter.uniform(0.5, 1))
                self._changed.wait_for(self._is_hurried, pause - _HURRIED_PAUSE_SECONDS)
            elif turn is _Turn.SENT:
                self._changed.wait_for(self._is_hurried, _LINGER_SECONDS)
            elif turn in (_Turn.EMPTY, _Turn.LATER):
                if self._changed.wait_for(lambda: self._has_news or self.is_closed, _IDLE_SECONDS):
                    self._changed.wait_for(self._is_hurried, _LINGER_SECONDS)
                elif turn is _Turn.EMPTY:
                    self._is_sending = False
            self._is_sending &= not self.is_closed
            self._changed.notify_all()
            return self._is_sending

    def _is_hurried(self) -> bool:
        return self.is_closed or self._flushes > 0

    def _take_turn(self, timeout: float | None = None) -> _Turn:
        with self._changed:
            asked, self._has_news = self._asked, False
        try:
            if self.open_runs:
                self.open_runs.tidy()
            with self.backlog.next_batch(self._flushed_ns) as batch:
                is_empty = not (batch.entries or batch.files)
                trouble = None if is_empty else self._deliver(batch, timeout)
        except Exception:  # nothing may end this thread, or print a traceback in the runner's output
            self._note(TryAgain())
            return _Turn.FAILED
        if not is_empty:
            self._note(trouble)
            return _Turn.FAILED if trouble else _Turn.MORE if batch.is_full else _Turn.SENT
        if batch.is_anything_busy:
            return _Turn.BUSY
        self.backlog.stats()  # forgets the files that others have sent
        with self._changed:
            self._emptied, self._failures = asked, 0
            self._changed.notify_all()
        return _Turn.LATER if batch.is_anything_later else _Turn.EMPTY

    def _deliver(self, batch: Batch, timeout: float | None) -> TryAgain | None:
        outcome = self._transport.deliver(batch.entries, timeout) if self._transport else TryAgain()
        if isinstance(outcome, TryAgain):
            # A batch that crashes the server must not hold up the ones behind it for ever.
            self._server_errors += outcome.status == 500
            if self._server_errors < TRIES_AFTER_SERVER_ERROR:
                return outcome
            if batch.files:
                self._server_errors = 0
                self.backlog.set_aside(batch)
                return outcome
            outcome = Delivered([_SERVER_ERROR] * len(batch.entries))
        self._server_errors = 0
        self.backlog.settle(batch, outcome.refused)
        return None

    def _note(self, trouble: TryAgain | None) -> None:
        if trouble and trouble.refusal:
            self.counter.warn_once(trouble.refusal.rule, "pilot takes no records: %s. They are kept.", trouble.refusal)
        elif trouble:
            cause = f"answers {trouble.status}" if trouble.status else "cannot be reached"
            self.counter.warn_once(SERVER_DOWN, "pilot %s. Records are kept, and will be sent again.", cause)
        with self._changed:
            self._tries += 1
            self._failures = self._failures + 1 if trouble else 0
            self._trouble = trouble or self._trouble
            self._changed.notify_all()


@atexit.register
def _close_all() -> None:
    """The clients of a process share one wait, so it is the longest of their bounds and not the sum."""
    with suppress(Exception):
        began = time.monotonic()
        _exiting.add(os.getpid())
        for outbox in [outbox for outbox in _outboxes if outbox.pid == os.getpid() and not outbox.is_closed]:
            outbox.close(began + outbox.exit_timeout - time.monotonic())


@cache
def _close_all_when_child_ends(pid: int) -> None:
    """Once for each child of multiprocessing, which skips atexit but runs that module's own finalizers."""
    multiprocessing.util.Finalize(None, _close_all, exitpriority=0)
