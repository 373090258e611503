"""What a request may say of intakes."""

from pydantic import RootModel

from pilot.core.records.intake import DurableIntakeRequest, DurableIntakeResult
from pilot.core.records.vocabulary import IntakeKind
from pilot.core.revisions import Revision
from pilot.core.validation.base import Record
from pilot.core.validation.values import OptionalRef, Refs, SafeSummary
from pilot.web.paging import PageQuery


class IntakeQuery(PageQuery):
    project_id: OptionalRef = ""
    input_ref: OptionalRef = ""
    kind: IntakeKind | None = None


class NewIntake(RootModel[DurableIntakeRequest | DurableIntakeResult]):
    """A ticket key or an objective, or a result that the caller has normalized."""


class IntakePatch(Record):
    """Only the keys that are sent change. An empty one removes what was there."""

    safe_summary: SafeSummary = ""
    context_refs: Refs = ()
    revision: Revision = ""
