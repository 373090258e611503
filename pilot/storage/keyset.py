"""Paging by position instead of offset: a deep page costs what the first one does."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from django.db import connection
from django.db.models import Model, Q, QuerySet
from django.db.models.expressions import RawSQL

M = TypeVar("M", bound=Model)
Position = tuple[int, int]


@dataclass(frozen=True)
class Branches(Generic[M]):
    """Rows whose columns each have one of some values, where one index has those columns and then the order."""

    rows: QuerySet[M, Any]
    values: Mapping[str, Collection[Any]]  # by column; none is empty
    # Another table that lists the rows, and has those columns in their place. The order's last key is a row's id.
    through: QuerySet[Any, Any] | None = None

    def first(self, wanted: Q, order: Sequence[str], limit: int) -> QuerySet[M, Any]:
        """The first rows in `order`, though not sorted."""
        listed = (self.rows if self.through is None else self.through).filter(wanted).order_by(*order)
        keys = [key.lstrip("-") for key in order]
        if connection.vendor == "sqlite" or all(len(values) == 1 for values in self.values.values()):
            first = listed.filter(**{f"{column}__in": values for column, values in self.values.items()})[:limit]
            return first if self.through is None else self.rows.filter(pk__in=first.values(keys[-1]))

        # SQLite leaves each value of an IN once the limit is reached. PostgreSQL would read and sort them all.
        of_one = listed.filter(**{column: RawSQL(f"of_{column}.value", []) for column in self.values})
        branch, parameters = of_one.values_list(*keys)[:limit].query.sql_with_params()
        tables = [f"(VALUES {','.join(['(%s)'] * len(self.values[name]))}) of_{name} (value)" for name in self.values]
        in_order = ", ".join(key.lstrip("-") + " DESC" * key.startswith("-") for key in order)
        first_ids = RawSQL(
            f"SELECT {keys[-1]} FROM {', '.join(tables)}, LATERAL ({branch}) found ORDER BY {in_order} LIMIT %s",
            [*(value for values in self.values.values() for value in values), *parameters, limit],
        )
        return self.rows.filter(pk__in=first_ids)


@dataclass(frozen=True)
class Listing(Generic[M]):
    """Rows from the greatest (`by`, `tie`) down; both name whole-number attributes.

    Several querysets are merged. That stands in for an OR, which no single index can serve in order.
    """

    sources: Sequence[QuerySet[M, Any] | Branches[M]]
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
        wanted, order = Q(), list(dict.fromkeys((sign + self.by, sign + self.tie)))
        if position is not None:
            value, tie = position
            past = Q(**{f"{self.by}__{beyond}": value}) | Q(**{f"{self.tie}__{beyond}": tie})
            wanted = past & Q(**{f"{self.by}__{beyond}e": value})
        for source in self.sources:
            branches = source if isinstance(source, Branches) else Branches(source, {})
            found.update((self.position(row), row) for row in branches.first(wanted, order, limit))
        return [found[position] for position in sorted(found, reverse=bool(sign))[:limit]]
