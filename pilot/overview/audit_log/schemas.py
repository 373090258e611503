"""The filters of the audit log."""

from typing import Annotated

from pydantic import Field

from pilot.core.validation.values import OptionalRef, SafeSummary
from pilot.web.filters import Moment
from pilot.web.paging import PageQuery


class AuditQuery(PageQuery):
    project_id: OptionalRef = ""
    automation_id: OptionalRef = ""
    actor: SafeSummary = ""
    action: Annotated[OptionalRef, Field(description="One action, such as `rule.add`, or all of a noun: `rule`.")] = ""
    subject: Annotated[SafeSummary, Field(description="Such as `rule:7`.")] = ""
    since: Annotated[Moment, Field(description="From this date or time on; UTC unless it has an offset.")] = ""
    until: Annotated[Moment, Field(description="Before this date or time.")] = ""
