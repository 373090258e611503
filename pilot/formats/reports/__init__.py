"""Files of observations, read as streams. Each format has its module in `readers`."""

from pilot.formats.errors import UnreadableError
from pilot.formats.reports.files import ReportFile, Row, label_for
from pilot.formats.reports.flags import DATE_ORDERS, DECIMAL_MARKS, OPTION_NAMES, REPEATED_OPTIONS, parse_options
from pilot.formats.reports.loading import ImportTotals, Rejection, Rows, Store, load
from pilot.formats.reports.options import ImportOptions
from pilot.formats.reports.readers import FORMATS
from pilot.formats.reports.reading import Reader, look_ahead
from pilot.formats.reports.screening import check_only, screen
from pilot.formats.reports.temporal.chains import SavedParts

__all__ = [
    "DATE_ORDERS",
    "DECIMAL_MARKS",
    "FORMATS",
    "OPTION_NAMES",
    "REPEATED_OPTIONS",
    "ImportOptions",
    "ImportTotals",
    "Reader",
    "Rejection",
    "ReportFile",
    "Row",
    "Rows",
    "SavedParts",
    "Store",
    "UnreadableError",
    "check_only",
    "label_for",
    "load",
    "look_ahead",
    "parse_options",
    "screen",
]
