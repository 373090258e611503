"""What a request may say of an export."""

from typing import Literal

from pilot.runs.search.schemas import RunFilter


class ExportQuery(RunFilter):
    format: Literal["csv", "jsonl"] = "csv"
