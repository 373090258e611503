"""What a request may say of the overview and of step credit."""

from typing import Annotated

from pydantic import Field

from pilot.core.records.vocabulary import Side
from pilot.core.validation.base import Record
from pilot.core.validation.values import OptionalRef
from pilot.web.paging import PageNumber


class CreditQuery(Record):
    side: Side = Side.CURRENT


class CreditPageQuery(Record):
    side: Side | None = None  # both
    page: PageNumber = 1
    versions: PageNumber = 1  # a page of them, newest first


class OverviewQuery(Record):
    project_id: OptionalRef = ""
    days: Annotated[int, Field(ge=1, le=366)] = 14
    page: PageNumber = 1
