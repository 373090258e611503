"""What a report format must say about itself, and what it may do differently."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import lru_cache, partial
from pathlib import PurePath
from typing import Any, ClassVar, TextIO

from pilot.formats.reports.columns import ColumnMap
from pilot.formats.reports.files import Row
from pilot.formats.reports.keys import shown
from pilot.formats.reports.options import ImportOptions
from pilot.formats.reports.temporal.chains import SavedParts
from pilot.formats.reports.values.plain import ValueReader

MAX_NAMES_LISTED = 50


class FormatReader(ABC):
    """Reads one file. A format needs `title`, `recognizes` and `rows`; the rest suits flat records of typed values."""

    title: ClassVar[str]
    """The format's name on a page."""
    refines: ClassVar[str] = ""
    """A wider format, which `--format` may name for a file that this reader recognizes and reads better."""
    time_names: ClassVar[frozenset[str]] = frozenset()
    """Its own cells that a template spells as times, even with no format."""
    has_results: ClassVar[bool] = False
    """Whether `--field` has something to pick from, and a run may be spread over several files."""

    def __init__(self, path: PurePath, beginning: str, options: ImportOptions) -> None:
        self.path = path
        self.saved = SavedParts()
        """Shared by the files of one import."""
        self.values = ValueReader(options)
        self.dropped: dict[str, None] = {}
        """The columns that were not stored, as messages may name them."""
        self._column_map_for = lru_cache(maxsize=64)(partial(ColumnMap, options=options, allows_nested=True))

    @staticmethod
    @abstractmethod
    def recognizes(beginning: str, suffix: str) -> bool:
        """`beginning` has no leading white space. `suffix` is in lower case, and may be empty."""

    @staticmethod
    def glance(beginning: str) -> Iterator[Row]:
        """The first rows by column, before anyone has said what the columns are. Empty if there is no choice."""
        return iter(())

    @abstractmethod
    def rows(self, text: TextIO) -> Iterator[Row]:
        """Called twice, to survey and to load. A fault of the whole file is an UnreadableError.

        A refused row's `names` are the cells that are known of it.
        """

    def cells(self, content: dict[str, Any]) -> tuple[dict[str, Any], ColumnMap]:
        """A row's values by column, and what each column is for."""
        return content, self._column_map_for(tuple(content))

    def fill_in(self, values: dict[str, Any]) -> None:  # noqa: B027 - most formats have nothing to add
        """Adds, by key, what neither the row nor the options gave."""

    def drop(self, content: dict[str, Any], columns: list[str]) -> None:
        """Notes the columns of a row that fill no key, or refuses the row."""
        if len(self.dropped) <= MAX_NAMES_LISTED:
            self.dropped.update(dict.fromkeys(shown(column, "an unnamed key") for column in columns))

    def notes(self) -> list[str]:
        """For the person who imports, once the rows have been read."""
        return []

    def field_name(self, field: str) -> str:
        """A refusal's field, as the file names it."""
        return field
