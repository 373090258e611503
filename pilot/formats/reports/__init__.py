"""Files of observations: JSON, JSON Lines, CSV and Temporal histories, read as streams."""

from pilot.formats.reports.loading import ImportTotals, Rejection, Store, load
from pilot.formats.reports.options import DATE_ORDERS, DECIMAL_MARKS, FORMATS, OPTION_NAMES, ImportOptions
from pilot.formats.reports.reading import Reader
from pilot.formats.reports.screening import check_only, screen
from pilot.formats.reports.source import Row, Source, UnreadableError, label_for

__all__ = [
    "DATE_ORDERS",
    "DECIMAL_MARKS",
    "FORMATS",
    "OPTION_NAMES",
    "ImportOptions",
    "ImportTotals",
    "Reader",
    "Rejection",
    "Row",
    "Source",
    "Store",
    "UnreadableError",
    "check_only",
    "label_for",
    "load",
    "screen",
]
