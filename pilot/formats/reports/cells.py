"""What spreadsheets and databases write in a cell in place of its value."""

import re

from pilot.core.errors import RefusedError

NULLS = frozenset({"NULL", "null", "\\N"})

_KEPT_AS_TEXT = re.compile(r'="([^"]*)"')
_ERROR = re.compile(r"#(?:N/A|NAME\?|(?:REF|VALUE|NUM|NULL|DIV/0|SPILL|CALC|ERROR)!|#{3,})")
# A spreadsheet shows a number of twelve digits or more by its first six, and saves what it shows.
_ROUNDED = re.compile(r"-?\d[.,]\d{3,5}E\+(?:1[1-9]|[2-9]\d)")


def cell_value(text: str, key: str) -> str:
    """Refuses a cell whose value is lost: lost in the same way on both sides, it would pass for a match."""
    if text[0] == "=" and (found := _KEPT_AS_TEXT.fullmatch(text)):  # how an export keeps a spreadsheet off 007
        return found[1]
    if text[0] == "#" and _ERROR.fullmatch(text):
        raise RefusedError("spreadsheet_error", "holds a spreadsheet's error in place of a value", key)
    if key == "fields" and "E+" in text and _ROUNDED.fullmatch(text):
        advice = "has a number that a spreadsheet rounded, so different ones look alike; format the column as text"
        raise RefusedError("rounded_number", advice, key)
    return text
