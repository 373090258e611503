"""What the API, the forms and `pilot push` may ask for."""

from pydantic import Field, StrictStr

from pilot.core.revisions import Revision
from pilot.core.stepids.definitions import DefinitionFormat, Rename
from pilot.core.validation.base import Record
from pilot.core.validation.values import OptionalRef, Reason, SafeRef
from pilot.versions.models import VersionState
from pilot.web.filters import Id
from pilot.web.paging import PageNumber, PageQuery


class VersionSubmission(Record):
    project_id: SafeRef
    filename: StrictStr = Field(default="", max_length=4096, repr=False, description="Never stored.")
    source: StrictStr = Field(repr=False, description="The text of the definition. Never stored.")
    workflow: OptionalRef = Field(default="", description="Default: the file's own name for it.")
    workflow_version: OptionalRef = Field(default="", description="The label. Default: the file's, else a counter.")
    format: DefinitionFormat | None = Field(default=None, description="Default: told from the content.")
    author: OptionalRef = Field(default="", description="A known user, who may then not approve this version.")


class VersionDecision(Record):
    reason: Reason
    revision: Revision = ""


class RenameRequest(Rename):
    """`from` is an id of the version's parent, and `to` one of its own."""

    reason: Reason


class DiffPageQuery(Record):
    against: Id | None = None
    only_changes: bool = False
    page: PageNumber = 1


class CompareQuery(Record):
    against: Id
    version: Id


class VersionQuery(PageQuery):
    project_id: OptionalRef = ""
    workflow: OptionalRef = ""
    workflow_version: OptionalRef = ""
    state: VersionState | None = None


class DiffQuery(Record):
    against: Id | None = Field(None, description="A version's id. Default: the parent.")


class WorkflowQuery(PageQuery):
    project_id: OptionalRef = ""
    workflow: OptionalRef = ""
