"""What a request may say of an automation's evidence."""

from pilot.core.revisions import Revision
from pilot.core.validation.base import Record
from pilot.core.validation.values import Reason


class Justification(Record):
    reason: Reason
    revision: Revision = ""
