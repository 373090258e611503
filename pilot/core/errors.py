"""Refusals. Each names a field and a rule, and never repeats what was submitted."""

from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True, slots=True)
class Problem:
    field: str | None
    rule: str
    message: str

    def __str__(self) -> str:
        return f"{self.field}: {self.message} ({self.rule})" if self.field else f"{self.message} ({self.rule})"


class RefusedError(ValueError):
    """Input or an action that is turned down. `problems` holds every reason; the first is also on the error."""

    def __init__(self, rule: str, message: str, field: str | None = None) -> None:
        super().__init__(rule, message, field)
        self.rule = rule
        self.message = message
        self.field = field
        self.problems: tuple[Problem, ...] = (Problem(field, rule, message),)

    @classmethod
    def of(cls, problems: list[Problem]) -> Self:
        error = cls(problems[0].rule, problems[0].message, problems[0].field)
        error.problems = tuple(problems)
        return error

    def __str__(self) -> str:
        return "; ".join(map(str, self.problems))


class UnsafeMetadataError(RefusedError):
    """A value broke a shape rule or tripped the leak screen."""


class InvalidIntakeError(RefusedError):
    """An intake request cannot be normalized."""


class ForbiddenError(RefusedError):
    """The caller's role or projects do not allow this."""


class ConflictError(RefusedError):
    """The request is well formed, but the present state rules it out."""


class TooLargeError(RefusedError):
    """The input is past a documented limit."""


class ThrottledError(RefusedError):
    """Too many sign-ins have failed."""


class UnauthenticatedError(RefusedError):
    """There is no valid token."""


class UnsupportedError(RefusedError):
    """The body is in an encoding that pilot does not read."""
