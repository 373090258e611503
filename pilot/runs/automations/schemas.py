"""What a request may say of projects and automations."""

from typing import Annotated

from pydantic import Field, SkipValidation

from pilot.core.revisions import Revision
from pilot.core.settings import AutomationSettings
from pilot.core.validation.base import Record
from pilot.core.validation.values import OptionalRef, Refs, SafeSummary
from pilot.web.paging import PageQuery


class ProjectQuery(PageQuery):
    project_id: OptionalRef = ""


class AutomationQuery(ProjectQuery):
    automation_id: OptionalRef = ""


class ProjectPatch(Record):
    """`defaults` is merged as an automation's settings are."""

    failure_categories: Refs = ()
    defaults: Annotated[AutomationSettings | None, SkipValidation] = None
    revision: Revision = ""


class AutomationPatch(AutomationSettings):
    """Null makes a key inherited again."""

    reason: Annotated[SafeSummary, Field(description="For the audit log, and for the next decision's reviewer.")] = ""
    revision: Revision = ""
