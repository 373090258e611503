"""JMESPath, which picks one value out of a result. Its own errors quote the result, so none of them gets out."""

from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError

from pilot.core.errors import RefusedError

WHOLE = "@"
UNREADABLE = object()
"""Stands for a result that is encrypted, or is not JSON. Taken as absent, it could pass for a match."""
_MAX_LENGTH = 500


class ResultPath:
    """`field` names the option or key that it was typed in, for a refusal."""

    def __init__(self, text: str, field: str | None = None) -> None:
        try:
            self._compiled = jmespath.compile(text if len(text) <= _MAX_LENGTH else "")
        except (JMESPathError, RecursionError):
            message = 'must be a JMESPath, such as totals.rows or [0].rows; put a name like "row-count" in quotes'
            raise RefusedError("invalid_path", message, field) from None

    def find(self, document: Any, field: str | None = None) -> Any:
        """None if the path leads nowhere."""
        if document is UNREADABLE:
            message = "cannot be picked from a payload that is encrypted, compressed or not JSON"
            raise RefusedError("unreadable_payload", message, field)
        try:
            return self._compiled.search(document)
        except (JMESPathError, TypeError, ArithmeticError, RecursionError):
            message = "has a path that does not fit this run's value, such as sum() of what is no list of numbers"
            raise RefusedError("path_failed", message, field) from None
