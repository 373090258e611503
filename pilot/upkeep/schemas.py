"""What a monitor may ask for."""

from typing import Literal

from pilot.core.validation.base import Record


class HealthQuery(Record):
    require: Literal["database", "worker"] = "database"
