"""Values that come with their types, as JSON's do. Only times and lengths of time need reading."""

from typing import Any

from pilot.formats.reports.columns import ColumnMap
from pilot.formats.reports.options import ImportOptions
from pilot.formats.reports.values.dates import DateReader
from pilot.formats.reports.values.numbers import NumberReader


class ValueReader:
    """Reads one file's values. `survey` each row first, so that a clear value settles the file's unclear ones."""

    def __init__(self, options: ImportOptions) -> None:
        self.dates = DateReader(options.zone, options.date_order)
        self.numbers = NumberReader(options.decimal_mark)

    def survey(self, cells: dict[str, Any], column_map: ColumnMap, line: int) -> None:
        for column in column_map.times:
            self.dates.survey(cells.get(column), line)

    def cleaned(self, cells: dict[str, Any], column_map: ColumnMap) -> dict[str, Any]:
        """The row without what only stands in place of a value."""
        return cells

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
        if orders := self.dates.inferred_orders():
            notes.append(f"Dates were read {' and '.join(orders)}; --date-order changes that.")
        if self.numbers.has_respelled:
            notes.append(f"Numbers were read with a decimal {self.numbers.mark}; --decimal-mark changes that.")
        if self.numbers.has_kept_formatted:
            notes.append("Fields that look like formatted numbers were kept as typed; --decimal-mark reads them.")
        return notes
