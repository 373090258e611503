from pilot.core.validation.base import Record
from pilot.core.validation.values import OptionalRef, Reason
from pilot.web.paging import PageQuery


class SourceQuery(PageQuery):
    project_id: OptionalRef = ""


class Retirement(Record):
    reason: Reason
