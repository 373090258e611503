"""Values that come with their types, as JSON's do. Only times and lengths of time need reading."""

from typing import Any

from pilot.formats.errors import UnreadableError
from pilot.formats.reports.columns import ColumnMap
from pilot.formats.reports.options import ImportOptions
from pilot.formats.reports.values.dates import NO_ZONE, DateReader
from pilot.formats.reports.values.numbers import NumberReader

_EXACT_IN_A_FLOAT = 2**53


class ValueReader:
    """Reads one file's values. `survey` each row first, so that a clear value settles the file's unclear ones."""

    def __init__(self, options: ImportOptions) -> None:
        self.dates = DateReader(options.zone, options.date_order)
        self.numbers = NumberReader(options.decimal_mark)
        self._line_without_zone = 0

    def survey(self, cells: dict[str, Any], column_map: ColumnMap, line: int) -> None:
        for column in column_map.times:
            if isinstance(cell := cells.get(column), str):
                self.dates.days.survey(cell.strip(), line)
        if not self._line_without_zone and self.lacks_zone(cells, column_map):
            self._line_without_zone = line

    def check_settled(self) -> None:
        """After the survey: refuses a file that only an option can settle."""
        if unsettled := self.dates.days.unsettled():
            raise UnreadableError("ambiguous_date", "line {} has a date that {}".format(*unsettled))
        if self._line_without_zone:
            raise UnreadableError("no_timezone", f"line {self._line_without_zone} has a time that {NO_ZONE}")

    def lacks_zone(self, cells: dict[str, Any], column_map: ColumnMap) -> bool:
        return any(self.dates.lacks_zone(cells.get(column)) for column in column_map.run_id_times)

    def cleaned(self, cells: dict[str, Any], column_map: ColumnMap) -> dict[str, Any]:
        """The row without what only stands in place of a value."""
        # pandas writes every number of a column that has gaps as a float.
        ids = {column: int(cells[column]) for column in column_map.ids if _is_whole(cells.get(column))}
        return cells | ids if ids else cells

    def field(self, value: Any) -> Any:
        """The value of a `fields.NAME` column."""
        return value

    def run_id(self, value: str) -> str:
        """A run id or a part of one, unless the format has damaged it."""
        return value

    def notes(self) -> list[str]:
        """What was assumed, for the person who imports."""
        notes = []
        if self.dates.has_assumed_zone:
            notes.append(f"Times with no offset were read as {self.dates.zone}; --timezone changes that.")
        if orders := self.dates.days.inferred_orders():
            notes.append(f"Dates were read {' and '.join(orders)}; --date-order changes that.")
        if self.numbers.has_respelled:
            notes.append(f"Numbers were read with a decimal {self.numbers.mark}; --decimal-mark changes that.")
        if self.numbers.has_kept_formatted:
            notes.append("Fields that look like formatted numbers were kept as typed; --decimal-mark reads them.")
        return notes


def _is_whole(value: object) -> bool:
    return isinstance(value, float) and value.is_integer() and abs(value) < _EXACT_IN_A_FLOAT
