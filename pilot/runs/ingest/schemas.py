"""What a request may say besides its records."""

from pilot.core.records.vocabulary import Side
from pilot.core.validation.base import Record


class SideQuery(Record):
    side: Side | None = None
