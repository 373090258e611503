"""Paging by position instead of offset: a deep page costs what the first one does."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from django.db.models import Model, Q, QuerySet

M = TypeVar("M", bound=Model)
Position = tuple[int, int]


@dataclass(frozen=True)
class Listing(Generic[M]):
    """Rows from the greatest (`by`, `tie`) down; both name whole-number attributes.

    Several querysets are merged. That stands in for an OR, which no single index can serve in order.
    """

    sources: Sequence[QuerySet[M, Any]]
    by: str = "pk"
    tie: str = "pk"

    def position(self, row: M) -> Position:
        return getattr(row, self.by), getattr(row, self.tie)

    def after(self, position: Position | None, limit: int) -> list[M]:
        """The rows that follow `position`, or the first ones."""
        return self._take(position, limit, "lt", "-")

    def before(self, position: Position, limit: int) -> list[M]:
        """The rows that lead up to `position`, in the listing's order."""
        return self._take(position, limit, "gt", "")[::-1]

    def batches(self, size: int = 500) -> Iterator[list[M]]:
        """Everything, one short query at a time."""
        position = None
        while rows := self.after(position, size):
            position = self.position(rows[-1])
            yield rows

    def _take(self, position: Position | None, limit: int, beyond: str, sign: str) -> list[M]:
        found: dict[Position, M] = {}
        for source in self.sources:
            if position is not None:
                value, tie = position
                past = Q(**{f"{self.by}__{beyond}": value}) | Q(**{f"{self.tie}__{beyond}": tie})
                source = source.filter(past, **{f"{self.by}__{beyond}e": value})
            order = dict.fromkeys((sign + self.by, sign + self.tie))
            found.update((self.position(row), row) for row in source.order_by(*order)[:limit])
        return [found[position] for position in sorted(found, reverse=bool(sign))[:limit]]
