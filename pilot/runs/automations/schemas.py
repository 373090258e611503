"""What a request may say of projects and automations."""

from contextlib import suppress
from datetime import date
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, SkipValidation, StrictBool

from pilot.core.errors import RefusedError
from pilot.core.revisions import Revision
from pilot.core.settings import AutomationSettings
from pilot.core.validation.base import Record
from pilot.core.validation.values import OptionalRef, Refs, SafeRef, SafeSummary
from pilot.web.paging import PageQuery


class ProjectQuery(PageQuery):
    project_id: OptionalRef = ""


class AutomationQuery(ProjectQuery):
    automation_id: OptionalRef = ""
    owner: OptionalRef = ""


class ProjectPatch(Record):
    """`defaults` is merged as an automation's settings are."""

    failure_categories: Refs = ()
    defaults: Annotated[AutomationSettings | None, SkipValidation] = None
    revision: Revision = ""


def _day(value: Any) -> Any:
    """A number or a time is no date, though pydantic would read one as such."""
    if value in (None, "") or type(value) is date:
        return value or None
    with suppress(TypeError, ValueError):
        return date.fromisoformat(value)
    raise RefusedError("invalid_date", "must be a date, such as 2027-02-01")


class Tracking(Record):
    """Where an automation stands in a programme. None of it bears on a verdict."""

    owner: OptionalRef = ""
    due: Annotated[date | None, BeforeValidator(_day)] = None
    archived: Annotated[StrictBool, Field(description="It keeps its data, and leaves the overview.")] = False


class NewAutomation(Tracking):
    project_id: SafeRef
    automation_id: SafeRef


class AutomationPatch(AutomationSettings, Tracking):
    """Null makes a key inherited again."""

    reason: Annotated[SafeSummary, Field(description="For the audit log, and for the next decision's reviewer.")] = ""
    revision: Revision = ""
