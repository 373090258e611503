"""What the API, the forms and `pilot push` may ask for."""

from typing import Annotated

from pydantic import Field, StrictStr

from pilot.core.stepids.definitions import DefinitionFormat
from pilot.core.validation.base import Record
from pilot.core.validation.values import OptionalRef, Reason, SafeRef

VersionId = Annotated[int, Field(ge=1, lt=2**63)]


class VersionSubmission(Record):
    project_id: SafeRef
    filename: StrictStr = Field(default="", max_length=4096, repr=False, description="Never stored.")
    source: StrictStr = Field(repr=False, description="The text of the definition. Never stored.")
    workflow: OptionalRef = Field(default="", description="Default: the file's own name for it.")
    workflow_version: OptionalRef = Field(default="", description="The label. Default: the file's, else a counter.")
    format: DefinitionFormat | None = Field(default=None, description="Default: told from the content.")
    author: OptionalRef = Field(default="", description="A user who may then not approve this version.")


class VersionDecision(Record):
    reason: Reason
