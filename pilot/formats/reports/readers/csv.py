"""CSV as spreadsheets save it: any of four separators, a title above the header, blank rows and padded cells."""

import csv
import io
import re
import unicodedata
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import PurePath
from typing import Any, TextIO

from pilot.core.errors import Problem
from pilot.core.records.reports import MAX_BODY_BYTES
from pilot.formats.errors import UnreadableError
from pilot.formats.reports.columns import ColumnMap
from pilot.formats.reports.files import Row
from pilot.formats.reports.keys import key_for, shown
from pilot.formats.reports.options import ImportOptions
from pilot.formats.reports.readers.base import FormatReader
from pilot.formats.reports.values.cells import CellReader

_SEPARATORS = ",;\t|"
_HEADER_WITHIN_LINES = 100
_MAX_COLUMNS = 2000
_MAX_ROW_LENGTH = MAX_BODY_BYTES
_MAX_LINES_READ_AGAIN = 2_000_000
_HEADER_LINES = 20
_LIKE_A_VALUE = re.compile(r"[\W\d_]+|.*\d[:/.-]\d+[:/.-]\d.*|.*\d:\d\d.*")  # a number, a date or a time
# What a database's shell, a report or a Markdown table puts around the rows.
_DECORATION = re.compile(r"[:+|\s]*+[-=]{2}[-=:+|,;\s]*|\(\d+ rows?(?: affected)?\)[,;\s]*|\x1a\s*")
_OPEN_QUOTE = Problem(None, "unclosed_quote", "has a quotation mark that is never closed")
_EXTRA_CELLS = Problem(None, "too_many_cells", "has more cells than the header; quote a cell that holds the separator")
_CUT_SHORT = Problem(
    None,
    "cut_short",
    "is cut short: the file ends before its last cells; if the row is whole, end it with a line break",
)
_STATUS = re.compile(r"\w[\w-]*(?: [\w-]+){0,2}")

# A column that is about to be dropped, such as a log, may be far longer than the module's default allows.
csv.field_size_limit(max(csv.field_size_limit(), 2 * _MAX_ROW_LENGTH))


@dataclass(frozen=True, slots=True)
class _Header:
    line: int
    last_line: int
    separator: str
    columns: list[str]
    column_map: ColumnMap


class CsvReader(FormatReader):
    title = "CSV"

    def __init__(self, path: PurePath, beginning: str, options: ImportOptions) -> None:
        super().__init__(path, beginning, options)
        self._header = _find_header(beginning, options)
        self.values = CellReader(options, self._header.separator)
        self.dropped = dict.fromkeys(_dropped_columns(self._header))

    @staticmethod
    def recognizes(beginning: str, suffix: str) -> bool:
        return True  # a header may stand below any text

    @staticmethod
    def glance(beginning: str) -> Iterator[Row]:
        header = _likely_header(beginning)
        for row in _read_table(io.StringIO(beginning), header) if header else ():
            if header and isinstance(row.content, dict):
                yield Row(row.line, dict.fromkeys(header.columns, "") | row.content)

    def rows(self, text: TextIO) -> Iterator[Row]:
        return _read_table(text, self._header)

    def cells(self, content: dict[str, Any]) -> tuple[dict[str, Any], ColumnMap]:
        return content, self._header.column_map

    def drop(self, content: dict[str, Any], columns: list[str]) -> None:
        """The header has named them already."""

    def field_name(self, field: str) -> str:
        return field.removeprefix("run.")


def _find_header(beginning: str, options: ImportOptions) -> _Header:
    """The first row that names enough columns. If none does, the refusal is about the one that came closest."""
    candidates = []
    lines = list(islice(io.StringIO(beginning), _HEADER_WITHIN_LINES + _HEADER_LINES))
    for number, line in enumerate(lines[:_HEADER_WITHIN_LINES], 1):
        for separator in _SEPARATORS:
            if separator in line or separator == ",":
                # A heading that was wrapped in its cell goes on in the next line.
                following = _Lines(io.StringIO("".join(lines[number : number + _HEADER_LINES])))
                columns = _cells(line, following, separator)[0] or _tidy(line.split(separator))
                if len(columns) > _MAX_COLUMNS:
                    raise UnreadableError("too_many_columns", f"has more than {_MAX_COLUMNS:,} columns")
                column_map = ColumnMap(columns, options)
                if column_map.by_key or column_map.in_template:
                    candidates.append(_Header(number, number + following.number, separator, columns, column_map))
        if any(not header.column_map.header_problems() for header in candidates[-len(_SEPARATORS) :]):
            break
    if not candidates:
        raise UnreadableError(
            "no_header",
            f"has no header row that names run_id or status in its first {_HEADER_WITHIN_LINES} lines; "
            "add one, or name the columns with --map COLUMN=run_id and --map COLUMN=status",
        )
    best = min(
        candidates, key=lambda header: (len(header.column_map.header_problems()), -len(header.column_map.by_key))
    )
    if problems := best.column_map.header_problems() + best.column_map.load_problems():
        raise UnreadableError.of(
            [Problem(None, "unusable_header", f"line {best.line} {problem}") for problem in problems]
        )
    return best


def _likely_header(beginning: str) -> _Header | None:
    """By its shape, as its names may all be unknown: the first full row, under the separator that fits most rows."""
    tables = {separator: list(_first_rows(beginning, separator)) for separator in _SEPARATORS}
    fits = [
        (rows, width, separator)
        for separator, table in tables.items()
        for width, rows in Counter(len(cells) for *_, cells in table).items()
        if 1 < width <= _MAX_COLUMNS
    ]
    if not fits:
        return None
    _, width, separator = max(fits)
    full = [row for row in tables[separator] if width <= len(row[2]) < 2 * sum(map(bool, row[2]))]
    for line, last_line, columns in [row for row in full if "status" in map(key_for, row[2])][:1] + full[:1]:
        below = [cells for number, _, cells in full if number > line and cells != columns]
        repeats = any(name and name == cell for cells in below for name, cell in zip(columns, cells, strict=False))
        if not repeats and not any(_LIKE_A_VALUE.fullmatch(name[:80]) for name in columns if name != "#"):
            return _Header(line, last_line, separator, columns, ColumnMap(columns, ImportOptions()))
    return None


def _first_rows(beginning: str, separator: str) -> Iterator[tuple[int, int, list[str]]]:
    """Each with its first and its last line."""
    lines = _Lines(io.StringIO("".join(islice(io.StringIO(beginning), _HEADER_WITHIN_LINES))))
    while line := lines.take():
        number = lines.number
        if not _DECORATION.fullmatch(line) and (cells := _cells(line, lines, separator)[0]) and any(cells):
            yield number, lines.number, cells


def _dropped_columns(header: _Header) -> list[str]:
    dropped = set(header.column_map.dropped)
    names = enumerate(header.columns, 1)
    return [shown(name.replace("\n", " "), f"column {number}") for number, name in names if name in dropped]


def _read_table(text: TextIO, header: _Header) -> Iterator[Row]:
    """Each row as a dict by column. Blank rows, rulers, row counts and repeats of the header are left out."""
    lines, columns = _Lines(text), header.columns
    width = max(place for place, column in enumerate(columns, 1) if column)
    for _ in range(header.last_line):
        lines.take()
    while line := lines.take():
        number = lines.number
        if _DECORATION.fullmatch(line):
            continue
        # A byte-order mark in mid-file is where two saved files were joined.
        cells, further = _cells(line.removeprefix("\ufeff"), lines, header.separator)
        if further and _are_rows(further, header):
            raise UnreadableError(
                "stray_quote",
                f"line {number} opens a quotation mark that line {lines.number} closes, and the lines in it look like "
                "rows of their own; remove the marks, or the column that holds them",
            )
        if cells is None:
            yield Row(number, _OPEN_QUOTE)
        elif any(cells[len(columns) :]):
            # The cells have shifted, so text that was to be dropped may now stand in a column that is kept.
            yield Row(number, _EXTRA_CELLS)
        elif any(cells) and cells != columns:
            is_cut = len(cells) < width and not (further[-1] if further else line).endswith("\n")
            yield Row(number, _CUT_SHORT if is_cut else dict(zip(columns, cells, strict=False)))


def _are_rows(lines: list[str], header: _Header) -> bool:
    """Two stray quotation marks make one well-formed cell of all the rows between them."""
    filled = [line for line in lines if line.strip()]
    are_rows = [_is_row(line, header) for line in filled]
    return are_rows[-1] or 2 * sum(are_rows) >= len(filled)


def _is_row(line: str, header: _Header) -> bool:
    cells = line.split(header.separator)
    if len(cells) != len(header.columns):
        return False
    by_column, by_key = dict(zip(header.columns, _tidy(cells), strict=True)), header.column_map.by_key
    run_id, status, time = (by_column.get(by_key.get(key, "")) for key in ("run_id", "status", "observed_at"))
    return (
        (run_id is None or len(run_id.split()) == 1)
        and (status is None or bool(_STATUS.fullmatch(status)))
        and (not time or any(map(str.isdigit, time)))
    )


class _Lines:
    """Numbered lines, which can be put back."""

    def __init__(self, text: TextIO) -> None:
        self.number = 0
        self._text = text
        self._put_back: deque[str] = deque()
        self._read_again = 0

    def take(self) -> str:
        line = self._put_back.popleft() if self._put_back else self._text.readline(_MAX_ROW_LENGTH)
        self.number += bool(line)
        if len(line) == _MAX_ROW_LENGTH:
            raise UnreadableError("too_large", f"line {self.number} is longer than {_MAX_ROW_LENGTH // 2**20} MiB")
        return line

    def put_back(self, lines: list[str]) -> None:
        self._put_back.extendleft(reversed(lines))
        self.number -= len(lines)
        self._read_again += len(lines)
        if self._read_again > _MAX_LINES_READ_AGAIN:
            raise UnreadableError(_OPEN_QUOTE.rule, f"has too many unclosed quotation marks, up to line {self.number}")


def _cells(line: str, lines: _Lines, separator: str) -> tuple[list[str] | None, list[str]]:
    """A row's cells, and the further lines that it took.

    No cells if a quote is left open. The lines that it swallowed are then read again, as rows of their own.
    """
    if '"' not in line:
        return _tidy(line.split(separator)), []
    further: list[str] = []
    ran_out = False

    def feed() -> Iterator[str]:
        nonlocal ran_out
        yield line
        length = len(line)
        while length < _MAX_ROW_LENGTH and (following := lines.take()):
            further.append(following)
            length += len(following)
            yield following
        ran_out = True

    cells = next(csv.reader(feed(), delimiter=separator, skipinitialspace=True))
    if ran_out or (further and not _is_well_quoted(line + "".join(further), separator)):
        lines.put_back(further)
        return None, []
    return _tidy(cells), further


def _is_well_quoted(row: str, separator: str) -> bool:
    """False if the quote that seemed to close a cell is really the one that opens a later row's."""
    between = re.escape(separator)
    cell = rf' *+(?:"(?:[^"]++|"")*+" *+|(?!")[^{between}\n]*+)'
    return re.fullmatch(rf"{cell}(?:{between}{cell})*+\n?", row) is not None


def _tidy(cells: list[str]) -> list[str]:
    # macOS saves accents as separate characters. They look the same, so they must pair the same.
    return [cell.strip() if cell.isascii() else unicodedata.normalize("NFC", cell).strip() for cell in cells]
