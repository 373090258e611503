"""Files of observations, read as streams. Each format has its module in `readers`."""

from pilot.formats.errors import UnreadableError
from pilot.formats.reports.files import ReportFile, Row, label_for
from pilot.formats.reports.flags import DATE_ORDERS, DECIMAL_MARKS, OPTION_NAMES, parse_options
from pilot.formats.reports.loading import ImportTotals, Rejection, Rows, Store, load
from pilot.formats.reports.options import ImportOptions
from pilot.formats.reports.readers import FORMATS
from pilot.formats.reports.reading import Reader
from pilot.formats.reports.screening import check_only, screen

__all__ = [
    "DATE_ORDERS",
    "DECIMAL_MARKS",
    "FORMATS",
    "OPTION_NAMES",
    "ImportOptions",
    "ImportTotals",
    "Reader",
    "Rejection",
    "ReportFile",
    "Row",
    "Rows",
    "Store",
    "UnreadableError",
    "check_only",
    "label_for",
    "load",
    "parse_options",
    "screen",
]
