"""What spreadsheets and databases write in a cell in place of its value."""

import re

from pilot.core.errors import RefusedError
from pilot.formats.reports.columns import ColumnMap
from pilot.formats.reports.options import ImportOptions
from pilot.formats.reports.values.plain import ValueReader

_NULLS = frozenset({"NULL", "null", "\\N"})
_KEPT_AS_TEXT = re.compile(r'="([^"]*)"')
_ERROR = re.compile(r"#(?:N/A|NAME\?|(?:REF|VALUE|NUM|NULL|DIV/0|SPILL|CALC|ERROR)!|#{3,})")
# A spreadsheet shows a number of twelve digits or more by its first six, and saves what it shows.
_ROUNDED = re.compile(r"-?\d[.,]\d{3,5}E\+(?:1[1-9]|[2-9]\d)")
_ROUNDED_ID = re.compile(r"\d[.,]\d+E\+\d\d")
# A spreadsheet saves `true` as TRUE, and Python's csv module as True. A boolean equals any of its spellings.
_BOOLEANS = {"TRUE": True, "True": True, "FALSE": False, "False": False}


class CellReader(ValueReader):
    """For a table, in which every value is text, and may have been through a spreadsheet."""

    def __init__(self, options: ImportOptions, separator: str) -> None:
        super().__init__(options)
        self.numbers.separates_with_commas = separator == ","
        self._has_read_null = False

    def survey(self, cells: dict[str, str], column_map: ColumnMap, line: int) -> None:
        super().survey(cells, column_map, line)
        for column in column_map.numbers:
            self.numbers.survey(cells.get(column))

    def cleaned(self, cells: dict[str, str], column_map: ColumnMap) -> dict[str, str]:
        values = {}
        for column, key in column_map.kept.items():
            if (text := cells.get(column)) in _NULLS:
                self._has_read_null = True
            elif text:
                values[column] = _cell_value(text, key)
        return values

    def field(self, value: str) -> str | bool:
        return _BOOLEANS[value] if value in _BOOLEANS else self.numbers.field(value)

    def run_id(self, value: str) -> str:
        if "E+" in value and _ROUNDED_ID.fullmatch(value):
            advice = "was rounded by a spreadsheet, so different ids look alike; format the column as text"
            raise RefusedError("rounded_id", advice, "run_id")
        return value

    def notes(self) -> list[str]:
        notes = super().notes()
        if self._has_read_null:
            notes.append("Cells that hold NULL or \\N were read as empty.")
        return notes


def _cell_value(text: str, key: str) -> str:
    """Refuses a cell whose value is lost: lost in the same way on both sides, it would pass for a match."""
    if text[0] == "=" and (found := _KEPT_AS_TEXT.fullmatch(text)):  # how an export keeps a spreadsheet off 007
        return found[1]
    if text[0] == "#" and _ERROR.fullmatch(text):
        raise RefusedError("spreadsheet_error", "holds a spreadsheet's error in place of a value", key)
    if key == "fields" and "E+" in text and _ROUNDED.fullmatch(text):
        advice = "has a number that a spreadsheet rounded, so different ones look alike; format the column as text"
        raise RefusedError("rounded_number", advice, key)
    return text
