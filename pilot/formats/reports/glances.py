"""A first look at a file whose columns are not known yet, for a person who will choose what each is for."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import islice
from typing import Any

from pilot.core.errors import RefusedError
from pilot.core.records.statuses import one_word_status
from pilot.core.validation.leaks import screen_field, screen_for_leaks
from pilot.core.validation.values import checked_ref
from pilot.formats.errors import UnreadableError
from pilot.formats.reports.files import ReportFile
from pilot.formats.reports.keys import NESTED_KEYS, TAG_PREFIX, fold, shown
from pilot.formats.reports.options import ImportOptions
from pilot.formats.reports.readers import choose_reader
from pilot.formats.reports.values.dates import DateReader
from pilot.formats.reports.values.days import DayReader

MOST_COLUMNS = 200
_ROWS = 200
_TRIED = 10
_NUMBER = re.compile(r"-?\d[\d.,'’ \xa0\u202f]{0,11}(?:[eE][+-]?\d{1,3})?", re.ASCII)
_WORDS_OF_A_NAME, _WORDS_OF_A_STATUS = 5, 3


@dataclass(frozen=True)
class Column:
    """Its name and cells are the file's own text. Only `label` and `shown_cell` may leave the process."""

    name: str
    place: int
    cells: list[str]  # one for each row

    @cached_property
    def label(self) -> str:
        words, otherwise = self.name.split(), f"column {self.place}"
        return shown(" ".join(words), otherwise) if len(words) <= _WORDS_OF_A_NAME else otherwise

    @cached_property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @cached_property
    def has_numbers(self) -> bool:
        return _mostly([bool(_NUMBER.fullmatch(cell)) for cell in self.filled[:_TRIED]])

    @cached_property
    def has_times(self) -> bool:
        """Numbers can be times, but only their column's name could say so."""
        return not self.has_numbers and self.could_be_times

    @cached_property
    def could_be_times(self) -> bool:
        return _mostly([bool(time_in(cell)) for cell in self.filled[:_TRIED]])

    @property
    def lacks_zone(self) -> bool:
        return any(map(DateReader(None, "").lacks_zone, self.filled))

    @property
    def lacks_date_order(self) -> bool:
        days = DayReader("")
        for cell in self.filled:
            days.survey(cell, 0)
        return days.unsettled() is not None

    def shown_cell(self, row: int, key: str) -> str | None:
        """A number or a time; or, once the column is read as `key`, a ref or a status. None for any other text."""
        if not (cell := self.cells[row] if row < len(self.cells) else ""):
            return ""
        with suppress(RefusedError):
            screen_field(self.name, cell)
            if _NUMBER.fullmatch(cell) or (time_in(cell) and "(" not in cell and "[" not in cell):
                return screen_for_leaks(cell)
            may_have_words = key == "status" or key.startswith(TAG_PREFIX)
            if key and len(cell.split()) <= (_WORDS_OF_A_STATUS if may_have_words else 1):
                checked_ref(one_word_status(cell))
                return cell
        return None


def glance(file: ReportFile, options: ImportOptions) -> list[Column]:
    """The columns that hold single values. None if the file has none to choose; a fault is told when it is read."""
    rows: list[dict[str, Any]] = []
    with suppress(UnreadableError):  # its beginning may end anywhere
        beginning = file.beginning(options.encoding)
        for row in islice(choose_reader(beginning, file.path.suffix, options.format).glance(beginning), _ROWS):
            rows += [row.content] if isinstance(row.content, dict) else []
    nested = {name for row in rows for name, value in row.items() if isinstance(value, dict | list)}
    if "run" in nested:  # the API's own shape
        return []
    names = enumerate(dict.fromkeys(name for row in rows for name in row), 1)
    single = ((place, name) for place, name in names if fold(name) and name not in nested and name not in NESTED_KEYS)
    return [
        Column(name, place, ["" if row.get(name) is None else str(row[name]).strip() for row in rows])
        for place, name in islice(single, MOST_COLUMNS)
    ]


def time_in(cell: str, date_order: str = "") -> datetime | None:
    """Under any order of day and month, unless one is given."""
    for order in (date_order,) if date_order else ("dmy", "mdy", "ymd"):
        with suppress(RefusedError):
            return DateReader(None, order).read(cell)
    return None


def _mostly(answers: list[bool]) -> bool:
    return sum(answers) * 2 > len(answers)
