"""A SQLite home as one ZIP file: a manifest, both databases and the secret key.

Nothing here uses Django, which would create or migrate the very home that is being saved or restored.
"""

import json
import os
import shutil
import sqlite3
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path

import pilot
from pilot.config.home import DATABASE_FILE, ENGINE_FILE, SECRET_KEY_FILE, locked
from pilot.core.errors import ConflictError, RefusedError

__all__ = ["back_up", "restore"]

_MANIFEST = "pilot-backup.json"
_FORMAT = 1
_MAX_MANIFEST_BYTES = 2**16
_FILES = (SECRET_KEY_FILE, ENGINE_FILE, DATABASE_FILE)  # in the order of restoring: the last makes it a home
_LOCK_SECONDS = 30


def back_up(home: Path, target: Path, *, replace: bool = False) -> None:
    """`target` appears whole or not at all. `replace` lets it take the place of an earlier backup, and nothing else."""
    if not (home / DATABASE_FILE).is_file() or not (home / DATABASE_FILE).stat().st_size:
        raise RefusedError("nothing_to_back_up", "holds no database; set it to the server's home", "PILOT_HOME")
    if target.exists() and not _is_backup(target):
        raise ConflictError("file_exists", "FILE exists and is not a pilot backup; choose a new file name")
    if target.exists() and not replace:
        raise ConflictError("file_exists", "FILE is an earlier backup; choose a new name, or add --force")
    with _scratch(target.parent, "FILE's folder") as scratch:
        names = _copy_databases(home, scratch)
        if not all(_is_sound(scratch / name) for name in names):
            raise RefusedError("damaged_database", "its database is damaged; keep your earlier backups", "PILOT_HOME")
        if (home / SECRET_KEY_FILE).exists():
            names.append(Path(shutil.copy(home / SECRET_KEY_FILE, scratch)).name)
        created = datetime.now(UTC).isoformat(timespec="seconds")
        manifest = {"format": _FORMAT, "pilot": pilot.__version__, "created_at": created, "files": names}
        draft = scratch / "backup.zip"
        draft.touch(mode=0o600)
        with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
            archive.writestr(_MANIFEST, json.dumps(manifest))
            for name in names:
                archive.write(scratch / name, name)
        _put_in_place(draft, target)


def restore(source: Path, home: Path, *, prepare: Callable[[Path], object] = lambda draft: None) -> None:
    """Checks the whole backup, and lets `prepare` change its copy, before the home gains a file. It replaces none."""
    _require_empty(home)
    with _opened(source) as archive:
        names = _listed_files(archive)
        with _scratch(home, "PILOT_HOME", create=True) as scratch:
            for name in names:
                (scratch / name).touch(mode=0o600)
                with (scratch / name).open("wb") as unpacked:
                    unpacked.writelines(_pieces(archive, name))
            if not all(_is_sound(scratch / name) for name in names if name != SECRET_KEY_FILE):
                raise _damaged()
            _require_known_schema(scratch / DATABASE_FILE)
            prepare(scratch)
            with locked(home):
                _require_empty(home)
                for name in _FILES:  # `prepare` may have made a key, and migrated under it
                    if (scratch / name).exists():
                        _put_in_place(scratch / name, home / name)


def _copy_databases(home: Path, folder: Path) -> list[str]:
    """Both as they were at one instant, as after a power cut: the outbox and the engine's history must agree."""
    names = [name for name in (DATABASE_FILE, ENGINE_FILE) if (home / name).exists()]
    with ExitStack() as stack:
        readers = {name: stack.enter_context(_connect(home / name)) for name in names}
        with ExitStack() as pause:
            if ENGINE_FILE in names:  # only the engine waits, and only until both reads have begun
                pause.enter_context(_connect(home / ENGINE_FILE)).execute("BEGIN IMMEDIATE")
            for reader in readers.values():
                reader.execute("BEGIN")
                reader.execute("SELECT COUNT(*) FROM sqlite_master").fetchone()
        for name, reader in readers.items():
            (folder / name).touch(mode=0o600)
            with _connect(folder / name) as copy:
                reader.backup(copy)
    return names


def _connect(file: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(file, timeout=_LOCK_SECONDS, isolation_level=None))


def _is_sound(file: Path) -> bool:
    try:
        with _connect(file) as database:
            return database.execute("PRAGMA quick_check(1)").fetchall() == [("ok",)]
    except sqlite3.DatabaseError:
        return False


def _require_known_schema(file: Path) -> None:
    try:
        with _connect(file) as database:
            applied = database.execute("SELECT app, name FROM django_migrations").fetchall()
    except sqlite3.DatabaseError:
        raise _foreign() from None
    known = {(path.parts[-3], path.stem) for path in Path(pilot.__file__).parent.glob("*/migrations/*.py")}
    ours = {migration for migration in applied if migration[0] in dict(known)}
    if not ours:
        raise _foreign()
    if ours - known:
        raise _newer()


def _require_empty(home: Path) -> None:
    # A journal that is left over would be replayed into the restored database.
    if any(any(home.glob(f"{name}*")) for name in _FILES):
        message = "already holds pilot's files, which restore never overwrites; move the folder aside, or set another"
        raise ConflictError("home_not_empty", message, "PILOT_HOME")


@contextmanager
def _opened(source: Path) -> Iterator[zipfile.ZipFile]:
    try:
        file = source.open("rb")
    except OSError as fault:
        raise RefusedError("unreadable", f"FILE cannot be read ({fault.strerror})") from None
    with file:
        names_manifest = _MANIFEST.encode() in file.read(100)  # it comes first, so even a cut-off file shows it
        try:
            with zipfile.ZipFile(file) as archive:
                yield archive
        except RefusedError:
            raise
        except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, OSError, RuntimeError):
            raise (_damaged() if names_manifest else _foreign()) from None


def _listed_files(archive: zipfile.ZipFile) -> list[str]:
    """Only names of our own are ever unpacked, whatever else the archive holds."""
    with archive.open(_MANIFEST) as packed:
        manifest = json.loads(packed.read(_MAX_MANIFEST_BYTES))
    match manifest:
        case {"format": int(version)} if version > _FORMAT:
            raise _newer()
        case {"format": int(), "files": list(names)} if DATABASE_FILE in names:
            return [name for name in _FILES if name in names]
    raise _foreign()


def _pieces(archive: zipfile.ZipFile, name: str) -> Iterator[bytes]:
    """Reading to the end checks the CRC. A fault in reading is the backup's, unlike one in writing."""
    try:
        with archive.open(name) as packed:
            while piece := packed.read(2**20):
                yield piece
    except OSError:
        raise _damaged() from None


def _is_backup(file: Path) -> bool:
    try:
        with _opened(file) as archive:
            return _MANIFEST in archive.namelist()
    except RefusedError:
        return False


@contextmanager
def _scratch(folder: Path, description: str, *, create: bool = False) -> Iterator[Path]:
    """A private folder on the destination's own disk, so that a finished file moves into place in one step."""
    try:
        if create:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".pilot-", dir=folder) as scratch:
            yield Path(scratch)
    except OSError as fault:
        raise RefusedError("unwritable", f"{description} cannot be written ({fault.strerror})") from None


def _put_in_place(draft: Path, target: Path) -> None:
    _flush(draft)
    draft.replace(target)
    _flush(target.parent)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _damaged() -> RefusedError:
    return RefusedError("damaged_backup", "FILE is damaged or cut off; copy it again, or use an earlier backup")


def _foreign() -> RefusedError:
    return RefusedError("not_a_backup", "FILE was not written by `pilot backup`")


def _newer() -> RefusedError:
    return RefusedError("newer_backup", "FILE was written by a newer pilot; upgrade this installation first")
