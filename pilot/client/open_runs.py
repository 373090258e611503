"""Notes the runs that are under way, so that whoever finds the process dead can report them as cancelled.

A signal handler could do that for SIGTERM alone, and would hold the signal up for as long as a call into C lasts. This
file is locked for as long as its process lives, however it ends.
"""

import threading
from contextlib import suppress

from pydantic_core import from_json, to_json

from pilot.client.spool import OPEN_RUNS, LockedFile, Spool
from pilot.client.statuses import CANCELLED
from pilot.core.times import format_time, from_ns, parse_time, to_ns

_STALE_BYTES = 2**20


class OpenRuns:
    """A line is `KEY OBSERVATION` when a run begins, and `KEY` when it ends."""

    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._lock = threading.RLock()
        self._lines: dict[int, bytes] = {}
        self._stale_bytes = 0
        self._file: LockedFile | None = None

    def began(self, key: int, running: bytes) -> None:
        with self._lock:
            line = self._lines[key] = b"%d %s\n" % (key, running)
            self._write(line)

    def ended(self, key: int) -> None:
        with self._lock:
            if line := self._lines.pop(key, None):
                self._stale_bytes += len(line)
                if self._stale_bytes > _STALE_BYTES:
                    self._remove()
                self._write(b"%d\n" % key)

    def tidy(self) -> None:
        with self._lock:
            if not self._lines:
                self._remove()

    def _write(self, line: bytes) -> None:
        try:
            if self._file:
                self._file.append(line)
            elif self._lines:
                self._file = file = self._spool.create(OPEN_RUNS)
                file.append(b"".join(self._lines.values()))
        except OSError:
            self._remove()  # without that line, a run that ended could pass for one that was cut off

    def _remove(self) -> None:
        file, self._file, self._stale_bytes = self._file, None, 0
        if file:
            with suppress(OSError):
                file.remove()
            file.release()


def cancelled_runs(content: bytes) -> list[bytes]:
    """An observation for each run that a dead process left open. Raises ValueError for a damaged file."""
    running = {key: record for key, _, record in (line.partition(b" ") for line in content.split(b"\n")[:-1])}
    return [_cancelled(record) for record in running.values() if record]


def _cancelled(running: bytes) -> bytes:
    # When it died is not known. Just after its start, it comes before any later try, whenever it is found.
    observation = from_json(running)
    if not isinstance(observation, dict) or not (began := parse_time(observation.get("observed_at"))):
        raise ValueError
    ended = {"status": CANCELLED, "observed_at": format_time(from_ns(to_ns(began) + 1))}
    return to_json(observation | ended | {"safe_summary": "Its process ended before the run did"})
