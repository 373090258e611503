"""The refusal of a whole file, of definitions or of reports."""

from pilot.core.errors import RefusedError
from pilot.core.stepids.definitions import Finding


class UnreadableError(RefusedError):
    """The fault is the whole file's, not one row's or step's. The message has the line and cause, never its text."""

    def __init__(self, rule: str, message: str, field: str | None = None, *, line: int | None = None) -> None:
        self.finding = Finding(rule, message, line)
        super().__init__(rule, str(self.finding), field)
