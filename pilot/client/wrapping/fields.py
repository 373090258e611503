"""A command's fields and tags, as `KEY=VALUE` in an option or in the file that PILOT_FIELDS names."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pilot.core.errors import RefusedError

_MAX_CHARACTERS = 2**20


def pairs(texts: Iterable[str], source: str) -> dict[str, str]:
    """The last of a key counts. Padding is no part of a value, since `wc -l` has some on one system and not another."""
    found = {}
    for place, text in enumerate(texts, 1):
        key, is_a_pair, value = map(str.strip, text.partition("="))
        if key.startswith("#") or not text.strip():
            continue
        if not (key and is_a_pair):
            raise RefusedError("not_a_pair", f"must have KEY=VALUE in each place, and number {place} has not", source)
        found[key] = value
    return found


@contextmanager
def fields_file() -> Iterator[Path]:
    """An empty file for this user alone. With no room for one, the command may still write: to nowhere."""
    try:
        descriptor, name = tempfile.mkstemp(prefix="pilot-fields-")
    except OSError:
        yield Path(os.devnull)
        return
    os.close(descriptor)
    try:
        yield Path(name)
    finally:
        with suppress(OSError):
            Path(name).unlink()


def read_fields(file: Path) -> dict[str, str]:
    try:
        if not file.is_file():
            raise FileNotFoundError
        with file.open(encoding="utf-8-sig") as lines:
            text = lines.read(_MAX_CHARACTERS + 1)
    except OSError:
        raise RefusedError("unreadable", "was removed, or could not be made; check TMPDIR", "PILOT_FIELDS") from None
    except UnicodeDecodeError:
        raise RefusedError("invalid_unicode", "must be written in UTF-8", "PILOT_FIELDS") from None
    if len(text) > _MAX_CHARACTERS:
        raise RefusedError("too_large", "must hold at most 1 MiB", "PILOT_FIELDS")
    return pairs(text.split("\n"), "PILOT_FIELDS")
