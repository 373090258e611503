"""What a request may say of the overview and of step credit."""

from typing import Annotated, Literal

from pydantic import Field

from pilot.core.records.vocabulary import Side
from pilot.core.validation.base import Record
from pilot.core.validation.values import OptionalRef, SafeSummary
from pilot.programme.status.schemas import Phase, Sort, StatusQuery
from pilot.web.paging import PageNumber


class CreditQuery(Record):
    side: Side = Side.CURRENT


class CreditPageQuery(Record):
    side: Side | None = None  # both
    workflow: OptionalRef = ""  # where an automation has several
    page: PageNumber = 1
    versions: PageNumber = 1  # a page of them, newest first


class OverviewQuery(Record):
    q: SafeSummary = ""
    project_id: OptionalRef = ""
    owner: OptionalRef = ""
    phase: Phase | None = None
    late: bool = False
    show: Literal["archived", "sandboxes"] | None = None
    sort: Sort = "phase"
    reverse: bool = False
    page: PageNumber = 1


class StatusReportQuery(StatusQuery):
    whole: bool = False  # however many rows that makes


class SummaryQuery(Record):
    days: Annotated[int, Field(ge=1, le=366)] = 14
