"""Reads one file of any report format, and says what it assumed and left out."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pilot.core.errors import Problem, RefusedError
from pilot.core.phrases import counted
from pilot.formats.errors import UnreadableError
from pilot.formats.reports.files import ReportFile, Row
from pilot.formats.reports.keys import shown
from pilot.formats.reports.options import ImportOptions
from pilot.formats.reports.readers import choose_reader
from pilot.formats.reports.readers.base import MAX_NAMES_LISTED
from pilot.formats.reports.records import RecordBuilder
from pilot.formats.reports.temporal.chains import SavedParts

_DIGESTED = 200_000  # characters, which the first mebibyte has in any encoding


class Reader:
    """Making one surveys the file, so a fault of the whole file is an UnreadableError before anything is stored."""

    def __init__(self, file: ReportFile, options: ImportOptions, saved: SavedParts | None = None) -> None:
        self.file = file
        self._options = options
        beginning = file.beginning(options.encoding)
        if not beginning.strip():
            raise UnreadableError("empty_file", "is empty")
        # Of its text, so that a copy with other line ends or in another encoding is the same file.
        self.digest = hashlib.sha256(beginning[:_DIGESTED].strip().encode()).hexdigest()[:16]
        self._format = choose_reader(beginning, file.path.suffix, options.format)(file.path, beginning, options)
        if options.picks and not self._format.has_results:
            advice = "is no Temporal history, which --field and --tag are for; use --map COLUMN=fields.NAME"
            raise UnreadableError("invalid_option", advice)
        self._format.saved = saved or self._format.saved
        self._builder = RecordBuilder(options, self._format)
        self._survey()

    def rows(self) -> Iterator[Row]:
        """Records in the API's shape, not yet validated."""
        with self.file.text(self._options.encoding) as text:
            for line, content, known in self._format.rows(text):
                if isinstance(content, Problem):
                    yield Row(line, content, known and self._names(known))
                    continue
                try:
                    yield Row(line, self._record(content))
                except RefusedError as refusal:
                    yield Row(line, refusal.problems[0], self._names(content))

    def field_name(self, field: str | None) -> str | None:
        """A refusal's field, as the file names it."""
        return field and self._format.field_name(field)

    def notes(self) -> list[str]:
        """Sentences for the person who imports, complete once the rows have been read."""
        notes = []
        if names := list(self._format.dropped):
            more = " and more" if len(names) > MAX_NAMES_LISTED else ""
            notes.append(f"Dropped, and not stored: {', '.join(names[:MAX_NAMES_LISTED])}{more}. --map keeps a column.")
        notes += self._format.values.notes() + self._format.notes()
        if count := self._builder.without_time:
            notes.append(f"{counted(count, 'row')} had no observed_at. Such rows are compared, but are no evidence.")
        notes += [
            f"{counted(count, 'row')} named a different {shown(key, 'field')} than was given, and kept it."
            for key, count in self._builder.overruled.items()
        ]
        return notes

    def _survey(self) -> None:
        if self.file.is_surveyed_whole:
            self._survey_text(head_only=False)
        else:
            with suppress(UnreadableError):  # the beginning of a pipe ends anywhere
                self._survey_text(head_only=True)
        self._format.values.check_settled()

    def _survey_text(self, *, head_only: bool) -> None:
        with self.file.text(self._options.encoding, head_only=head_only) as text:
            for line, content, _ in self._format.rows(text):
                if not isinstance(content, Problem):
                    self._format.values.survey(*self._format.cells(content), line)

    def _names(self, content: dict[str, Any]) -> dict[str, Any] | None:
        with suppress(RefusedError):
            return self._builder.names(*self._format.cells(content))
        return None

    def _record(self, content: dict[str, Any]) -> dict[str, Any]:
        cells, column_map = self._format.cells(content)
        if column_map.repeated:
            raise RefusedError("repeated_key", "is given twice, in different spellings", column_map.repeated[0])
        if not column_map.kept and any(map(_is_records, cells.values())):
            advice = "holds its records under a key; take the list out first, as `jq .KEY` does"
            raise RefusedError("wrapped_records", advice)
        if column_map.unasked:
            self._format.drop(content, column_map.unasked)
        return self._builder.build(cells, column_map)


def look_ahead(file: ReportFile, options: ImportOptions, saved: SavedParts) -> None:
    """Notes the parts of runs that a file holds, before any is loaded. Its faults are told when its turn comes."""
    with suppress(UnreadableError):
        if choose_reader(file.beginning(options.encoding), file.path.suffix, options.format).has_results:
            Reader(file, options, saved)


def _is_records(value: object) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)
