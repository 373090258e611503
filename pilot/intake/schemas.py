"""What a request may say of intakes."""

from pydantic import RootModel

from pilot.core.records.intake import DurableIntakeRequest, DurableIntakeResult
from pilot.core.records.vocabulary import IntakeKind
from pilot.core.validation.values import OptionalRef
from pilot.web.paging import PageQuery


class IntakeQuery(PageQuery):
    project_id: OptionalRef = ""
    input_ref: OptionalRef = ""
    kind: IntakeKind | None = None


class NewIntake(RootModel[DurableIntakeRequest | DurableIntakeResult]):
    """A ticket key or an objective, or a result that the caller has normalized."""
