"""What a request may say of imports."""

from typing import Annotated, Any

from pydantic import Field, SkipValidation

from pilot.core.records.reports import MAX_RECORDS
from pilot.core.validation.base import Record
from pilot.core.validation.values import OptionalRef, Reason, list_of_at_most
from pilot.web.paging import PageQuery


class ImportQuery(PageQuery):
    project_id: OptionalRef = ""
    automation_id: OptionalRef = ""


class ImportRows(Record):
    """Rows that follow one another in one file."""

    file: Annotated[str, Field(pattern=r"^[0-9a-f]{16}$", description="A hash that tells this file from others.")]
    first_row: Annotated[int, Field(strict=True, ge=0, lt=2**53, description="Counted from 0 in each file.")]
    rows: Annotated[
        tuple[Annotated[dict[str, Any], SkipValidation], ...],
        list_of_at_most(MAX_RECORDS),
        Field(
            description="Observations. For a row that you refused, send its `run`, its `side`, and `refused`: the rule."
        ),
    ]


class Withdrawal(Record):
    reason: Reason
