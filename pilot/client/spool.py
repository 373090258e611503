"""The folder in which screened records wait, so that they outlive the process that made them.

A file of records has one writer, and any process may send it. Both hold its lock while they work, and neither waits
for it: a writer that finds its file taken begins another.
"""

import hashlib
import os
import re
import secrets
import stat
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_state_path

from pilot.core.times import DAY, SECOND

if sys.platform != "win32":
    import fcntl

RECORDS, OPEN_RUNS = "records", "open"

_NAME = re.compile(rf"(\d{{20}})-([0-9a-f]{{8}})-([0-9a-f]{{8}})-[0-9a-f]{{12}}\.({RECORDS}|{OPEN_RUNS})")
_FILE_BYTES = 128 * 1024
_BLOCK_BYTES = 4096  # the least that a file takes
_KEPT_NS = 30 * DAY
_CREATE_TRIES = 3

_descriptors: set[int] = set()


class SpoolFile(NamedTuple):
    """`server` and `token` are fingerprints of what its writer was given."""

    name: str
    begun_ns: int
    server: str
    token: str
    kind: str


class LockedFile:
    """Raises BlockingIOError if another holds the file, and FileNotFoundError if it is gone."""

    def __init__(self, path: str, flags: int) -> None:
        self.path = path
        self._descriptor = os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o600)
        _descriptors.add(self._descriptor)
        try:
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            found = os.fstat(self._descriptor)
            if not found.st_nlink:
                raise FileNotFoundError
            if not _is_own(found):
                raise PermissionError
        except BaseException:
            _close(self._descriptor)
            raise
        self.size = found.st_size

    def append(self, data: bytes) -> None:
        """All of it, or nothing."""
        if os.write(self._descriptor, data) < len(data):
            os.ftruncate(self._descriptor, self.size)
            raise OSError
        self.size += len(data)

    def read(self) -> bytes:
        return os.pread(self._descriptor, self.size, 0)

    def remove(self) -> None:
        Path(self.path).unlink(missing_ok=True)

    def release(self) -> None:
        with suppress(OSError):
            fcntl.flock(self._descriptor, fcntl.LOCK_UN)  # closing is not enough if a fork has copied the descriptor
        _close(self._descriptor)


def _close(descriptor: int) -> None:
    _descriptors.discard(descriptor)
    with suppress(OSError):
        os.close(descriptor)


def _close_inherited() -> None:
    """A lock stays with the parent, and must end with it."""
    for descriptor in list(_descriptors):
        _close(descriptor)


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_close_inherited)


class Spool:
    """One process's view of the folder. Clients of several servers, and several users, may share it."""

    def __init__(self, folder: Path, server: str, token: str, max_bytes: int, on_expiry: Callable[[int], None]) -> None:
        self._folder = folder
        self._server, self._token = _fingerprint(server), _fingerprint(token)
        self._max_bytes = max_bytes
        self._on_expiry = on_expiry
        self._lock = threading.RLock()
        self._path = ""
        self._used_bytes = 0
        self._measured_ns = 0

    def append(self, data: bytes) -> str:
        """Returns the file's name. Raises OSError if the spool is full, or cannot be written."""
        with self._lock:
            file = self._continued() if self._used_bytes + len(data) <= self._max_bytes else None
            if file is None:
                self._make_room(len(data))
                file = self.create(RECORDS)
            try:
                file.append(data)
            except OSError:
                if not file.size:
                    file.remove()
                raise
            finally:
                file.release()
            self._used_bytes += len(data)
            self._path = file.path if file.size < _FILE_BYTES else ""
            return file.path.rpartition("/")[2]

    def begin_new_file(self) -> None:
        self._path = ""

    def _continued(self) -> LockedFile | None:
        try:
            return LockedFile(self._path, os.O_WRONLY | os.O_APPEND) if self._path else None
        except OSError:
            return None

    def create(self, kind: str) -> LockedFile:
        for _ in range(_CREATE_TRIES):
            name = f"{time.time_ns():020}-{self._server}-{self._token}-{secrets.token_hex(6)}.{kind}"
            try:
                return LockedFile(f"{self._folder}/{name}", os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_EXCL)
            except (FileNotFoundError, BlockingIOError):  # there is no folder yet, or a sender came between
                self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        raise OSError

    def take(self, file: SpoolFile) -> LockedFile:
        return LockedFile(f"{self._folder}/{file.name}", os.O_RDONLY)

    def holds(self, name: str) -> bool:
        return os.path.lexists(f"{self._folder}/{name}")

    def files(self) -> list[SpoolFile]:
        """Oldest first."""
        try:
            names = [entry.name for entry in self._folder.iterdir()]
        except OSError:
            return []
        found = filter(None, map(_NAME.fullmatch, names))
        return sorted(SpoolFile(name[0], int(name[1]), name[2], name[3], name[4]) for name in found)

    def is_for_this_server(self, file: SpoolFile) -> bool:
        """A token belongs to one server, so either may change: a mended address, or a token that was replaced."""
        return file.server == self._server or self.is_under_this_token(file)

    def is_under_this_token(self, file: SpoolFile) -> bool:
        return file.token == self._token

    def count(self, file: SpoolFile) -> int:
        """Of its records. Another user's file has none for us."""
        try:
            path = self._folder / file.name
            return path.read_bytes().count(b"\n") if file.kind == RECORDS and _is_own(path.lstat()) else 0
        except OSError:
            return 0

    def shrank(self, size: int) -> None:
        self._used_bytes = max(self._used_bytes - size, 0)

    def _make_room(self, size: int) -> None:
        now_ns = time.time_ns()
        if not 0 <= now_ns - self._measured_ns < SECOND:  # other processes fill and empty the folder too
            self._measured_ns = now_ns
            sizes = dict(self._sizes())
            self._used_bytes = sum(sizes.values())
            for file, file_bytes in sizes.items():
                if self._used_bytes + size <= self._max_bytes or file.begun_ns > now_ns - _KEPT_NS:
                    break
                if count := self.count(file):
                    (self._folder / file.name).unlink()
                    self._used_bytes -= file_bytes
                    self._on_expiry(count)
        if self._used_bytes + size > self._max_bytes:
            raise OSError

    def _sizes(self) -> Iterator[tuple[SpoolFile, int]]:
        for file in self.files():
            with suppress(OSError):
                if _is_own(found := os.lstat(f"{self._folder}/{file.name}")):
                    yield file, max(found.st_size, _BLOCK_BYTES)


def spool_folder(given: str | os.PathLike[str] | None) -> Path | None:
    """None where there can be no spool: Windows has no such locks, and a container's user may have no home."""
    try:
        named = given or os.environ.get("PILOT_SPOOL", "").strip()
        folder = Path(named).expanduser().absolute() if named else user_state_path("pilot-client") / "spool"
    except (OSError, RuntimeError, TypeError):
        return None
    return folder if folder.is_absolute() and sys.platform != "win32" else None


def _is_own(found: os.stat_result) -> bool:
    return stat.S_ISREG(found.st_mode) and found.st_uid == os.geteuid()


def _fingerprint(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]
