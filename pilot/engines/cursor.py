"""How far a source has been read. It is stored with each page, and may come from a request, so all of it is bounded."""

import hashlib
from typing import Annotated

from pydantic import Field

from pilot.core.validation.base import Record
from pilot.core.validation.values import list_of_at_most, mapping_of_at_most

MOST_REMEMBERED = 2000

Mark = Annotated[str, Field(pattern=r"^[0-9a-f]{16}$")]
Nanoseconds = Annotated[int, Field(strict=True, ge=0, lt=2**63)]


class Cursor(Record):
    """A source is read in sweeps. Each lists, page by page, what has changed since shortly before the last one."""

    since_ns: Nanoseconds | None = None  # None: nothing has been read
    position: Annotated[str, Field(pattern=r"^[A-Za-z0-9_=+,:-]*$", max_length=8192)] = ""
    began_ns: Nanoseconds = 0  # of this sweep, by the reader's clock
    newest_ns: Nanoseconds = 0  # the latest change that any sweep has listed, by the engine's clock
    held_ns: Nanoseconds | None = None  # the earliest run of this sweep that must be read again
    seen: Annotated[tuple[Mark, ...], list_of_at_most(MOST_REMEMBERED)] = ()  # runs as they were read, latest last
    graphs: Annotated[dict[Mark, Mark], mapping_of_at_most(MOST_REMEMBERED)] = {}  # as last recorded, by workflow


def mark_of(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
