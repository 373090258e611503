"""What a reader and the home that it fills say to each other. Readers take turns, a page at a time."""

from typing import Annotated, Any, Protocol

from pydantic import Field, StrictBool

from pilot.core.errors import Problem
from pilot.core.records.vocabulary import Side
from pilot.core.validation.base import Record
from pilot.core.validation.values import Count, OptionalRef, Refs, SafeRef, SafeSummary
from pilot.engines.cursor import Cursor, Mark
from pilot.engines.faults import SourceFault
from pilot.formats.reports import Store

LEASE_SECONDS = 15  # a reader asks again well within this, for as long as its page takes


class TurnRequest(Record):
    project_id: SafeRef
    side: Side
    name: SafeRef
    engine: SafeRef
    settings: Annotated[Mark, Field(description="A hash of what it reads. A new one has it all read again.")]
    reader: Annotated[Mark, Field(description="Random, and the same for as long as the reader runs.")]
    every_seconds: Annotated[int | None, Field(ge=1, le=3600, description="Null: it reads once, and now.")] = None
    automations: Refs = ()
    is_first: Annotated[StrictBool, Field(description="Only on its first turn may it change settings.")] = True
    from_start: StrictBool = False


class Turn(Record):
    """`wait_seconds` is 0 if the page at `cursor` is this reader's to read. Its rows go to that import."""

    id: int
    wait_seconds: float
    revision: int
    cursor: Cursor = Cursor()
    failures: int = 0
    import_id: int
    replaced_import_id: int | None = None  # what was read under other settings


class PageRead(Record):
    """The end of a turn, once its rows are stored: the cursor after them, or why there are none."""

    revision: Annotated[int, Field(strict=True, ge=0, lt=2**63, description="The turn's. A stale one changes nothing.")]
    fault: SourceFault | None = None
    cursor: Cursor = Cursor()
    edition: OptionalRef = ""
    automations: Refs = ()
    ended: Count = 0
    rejected: Count = 0
    rejection: SafeSummary = ""


class Home(Protocol):
    """This machine's database, or a server. What stops it from taking anything is a RefusedError."""

    def hash_key(self) -> str:
        """For readers that are given none. Empty if it has none to share."""

    def take_turn(self, request: TurnRequest) -> Turn: ...

    def rows_of(self, import_id: int) -> Store: ...

    def record_version(self, submission: dict[str, Any]) -> list[Problem]:
        """Why it was not recorded."""

    def end_turn(self, source_id: int, page: PageRead) -> None: ...
