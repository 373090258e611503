"""What a process has yet to send: the spool's files and, where the spool fails, a bounded queue in memory."""

import sys
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from pydantic_core import from_json

from pilot.client.open_runs import cancelled_runs
from pilot.client.spool import OPEN_RUNS, LockedFile, Spool, SpoolFile
from pilot.client.stats import Stats, StatsCounter
from pilot.client.transport import OBSERVATIONS, ROUTES
from pilot.core.errors import Problem
from pilot.core.times import SECOND

Entry = tuple[bytes, bytes]
"""A route, and a screened record as JSON."""

_BATCH_BYTES = 256 * 1024
_BATCH_FILES = 32
_MOST_HELD = 100
_ASIDE_NS = 600 * SECOND
_WRITERS_TURN_NS = 5 * SECOND  # a process that lives sends its own files, and counts what becomes of them

_FULL = Problem(None, "queue_full", "the spool and the queue are full, because the server is down or cannot keep up")
_UNSENT = Problem(None, "unsent_at_close", "the server had not taken it when the client closed, and no spool could")
_DAMAGED = Problem(None, "damaged", "its file in the spool was cut short or changed")


@dataclass
class Batch:
    entries: list[Entry] = field(default_factory=list)
    files: dict[SpoolFile, LockedFile] = field(default_factory=dict)
    damaged: int = 0
    is_of_other_token: bool = False
    is_full: bool = False
    is_anything_later: bool = False
    is_anything_busy: bool = False  # another process is at a file that this one would have sent


class Backlog:
    def __init__(self, spool: Spool | None, counter: StatsCounter, max_queue_bytes: int) -> None:
        self._spool = spool
        self._counter = counter
        self._max_queue_bytes = max_queue_bytes
        # Re-entrant, so that a signal handler or a finalizer may report in the middle of another report.
        self._lock = threading.RLock()
        self._held: list[Entry] = []
        self._queue: deque[Entry] = deque()
        self._queue_bytes = 0
        self._written: dict[str, int] = {}  # how many records this process put in each file
        self._aside_until: dict[str, int] = {}
        self.delivered = 0  # whoever made them

    def add(self, entries: Sequence[Entry] = (), *, can_wait: bool = False) -> bool:
        """True if they are on disk. Those that `can_wait` go with the next write or batch, so a short run makes one."""
        with self._lock:
            self._held += entries
            if can_wait and len(self._held) < _MOST_HELD:
                return False
            entries, self._held = self._held, []
            if not entries or self._spill(entries):
                return True
            size = sum(sys.getsizeof(record) for _, record in entries)
            if has_room := self._queue_bytes + size <= self._max_queue_bytes:
                self._queue += entries
                self._queue_bytes += size
        if not has_room:
            self._counter.dropped(_FULL, len(entries))
        return False

    def _spill(self, entries: Sequence[Entry]) -> bool:
        if self._spool is None:
            return False
        try:
            name = self._spool.append(b"".join([b"%s %s\n" % entry for entry in entries]))
        except (OSError, ValueError):
            return False
        self._written[name] = self._written.get(name, 0) + len(entries)
        return True

    def empty_the_queue(self) -> None:
        """Into the spool, which may have room by now."""
        self.add()
        with self._lock:
            entries, self._queue, self._queue_bytes = list(self._queue), deque(), 0
            is_lost = entries and not self._spill(entries)
        if is_lost:
            self._counter.dropped(_UNSENT, len(entries))

    @property
    def in_memory(self) -> int:
        return len(self._held) + len(self._queue)

    @property
    def has_set_aside(self) -> bool:
        """Any of this process's own."""
        return any(name in self._written for name in list(self._aside_until))

    def stats(self) -> Stats:
        with self._lock:
            for name in list(self._written):
                if self._spool and not self._spool.holds(name):  # another process sent it
                    self._counter.sent(self._written.pop(name, 0))
            return self._counter.stats(self.in_memory + sum(self._written.values()))

    def spooled(self) -> tuple[int, int]:
        """The spool's records for this server, and for others."""
        counts = {True: 0, False: 0}
        if spool := self._spool:
            for file in spool.files():
                counts[spool.is_for_this_server(file)] += spool.count(file) + _cut_off_runs(spool, file)
        return counts[True], counts[False]

    def waiting_files(self) -> list[SpoolFile]:
        if (spool := self._spool) is None:
            return []
        return [file for file in spool.files() if spool.is_for_this_server(file)]

    @contextmanager
    def next_batch(self, flushed_ns: int) -> Iterator[Batch]:
        """This process's oldest records, or else others' from before `flushed_ns`. They stay until `settle`."""
        self.add()
        batch = Batch()
        try:
            self._fill_from_queue(batch)
            if self._spool and not batch.entries:
                self._fill_from_spool(batch, self._spool, flushed_ns)
            yield batch
        finally:
            for locked in batch.files.values():
                locked.release()

    def _fill_from_queue(self, batch: Batch) -> None:
        size = 0
        with self._lock:
            for entry in self._queue.copy():
                batch.entries.append(entry)
                if (size := size + len(entry[1])) >= _BATCH_BYTES:
                    batch.is_full = True
                    break

    def _fill_from_spool(self, batch: Batch, spool: Spool, flushed_ns: int) -> None:
        def remoteness(file: SpoolFile) -> tuple[bool, bool]:
            return file.name not in self._written, not spool.is_under_this_token(file)

        size, now_ns = 0, time.time_ns()
        for file in sorted(self.waiting_files(), key=remoteness):
            is_of_other_process, is_of_other_token = remoteness(file)
            is_recent = max(flushed_ns, now_ns - _WRITERS_TURN_NS) < file.begun_ns <= now_ns
            if (is_recent and is_of_other_process) or self._aside_until.get(file.name, 0) > now_ns:
                batch.is_anything_later = True
                continue
            if batch.files and remoteness(file) != remoteness(next(iter(batch.files))):
                break  # trouble with what others left must not hold up this process's own
            try:
                batch.files[file] = locked = spool.take(file)
            except BlockingIOError:
                batch.is_anything_busy |= file.kind != OPEN_RUNS
                continue
            except OSError:
                continue  # it has been sent, or is another user's
            batch.is_of_other_token = is_of_other_token
            _read_into(batch, file, locked.read())
            if (size := size + locked.size) >= _BATCH_BYTES or len(batch.files) == _BATCH_FILES:
                batch.is_full = True
                break

    def set_aside(self, batch: Batch) -> None:
        """Its files stay in the spool, and this process leaves them alone for a while."""
        self._aside_until |= {file.name: time.time_ns() + _ASIDE_NS for file in batch.files}
        if self._spool:
            self._spool.begin_new_file()

    def settle(self, batch: Batch, refused: Sequence[Problem]) -> None:
        """The server has answered for each record."""
        if batch.is_of_other_token and any(problem.rule == "project_not_allowed" for problem in refused):
            self.set_aside(batch)  # for a client whose token may report them
            return
        self.delivered += len(batch.entries) - len(refused)
        for problem in refused:
            self._counter.dropped(problem)
        if batch.damaged:
            self._counter.dropped(_DAMAGED, batch.damaged)
        with self._lock:
            own = sum(self._remove(file, locked) for file, locked in batch.files.items())
            if not batch.files and self._queue and self._queue[0] is batch.entries[0]:
                own = len(batch.entries)
                self._queue_bytes -= sum(sys.getsizeof(self._queue.popleft()[1]) for _ in range(own))
            self._counter.sent(max(own - len(refused), 0))

    def _remove(self, file: SpoolFile, locked: LockedFile) -> int:
        try:
            locked.remove()
        except OSError:  # a disk that has turned read-only must not have it sent without pause
            self._aside_until[file.name] = time.time_ns() + _ASIDE_NS
        if self._spool:
            self._spool.shrank(locked.size)
        return self._written.pop(file.name, 0)


def _cut_off_runs(spool: Spool, file: SpoolFile) -> int:
    if file.kind == OPEN_RUNS:
        with suppress(OSError, ValueError):
            locked = spool.take(file)
            try:
                return len(cancelled_runs(locked.read()))
            finally:
                locked.release()
    return 0


def _read_into(batch: Batch, file: SpoolFile, content: bytes) -> None:
    if file.kind == OPEN_RUNS:
        try:
            batch.entries += [(OBSERVATIONS, record) for record in cancelled_runs(content)]
        except ValueError:
            batch.damaged += 1
        return
    for line in content.splitlines():
        route, _, record = line.partition(b" ")
        if route in ROUTES and _is_json(record):
            batch.entries.append((route, record))
        else:
            batch.damaged += 1


def _is_json(record: bytes) -> bool:
    try:
        return isinstance(from_json(record), dict)
    except ValueError:
        return False
