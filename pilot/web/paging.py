"""Paging for the API's lists and the pages' tables: by cursor from the database, by number from a list in memory."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Generic, TypeVar

from django.core.paginator import Paginator
from django.db.models import QuerySet
from pydantic import AfterValidator, Field

from pilot.core.errors import RefusedError
from pilot.core.validation.base import Record
from pilot.storage.keyset import Listing, M
from pilot.web.inputs import query_string

Row = TypeVar("Row")
PageNumber = Annotated[int, Field(ge=1)]

MAX_PAGE_SIZE = 500
_CURSOR = re.compile(r"(after|before)\.(\d{1,19})\.(\d{1,19})", re.ASCII)


def _checked_cursor(cursor: str) -> str:
    found = _CURSOR.fullmatch(cursor)
    if cursor and not (found and max(int(found[2]), int(found[3])) < 2**63):
        raise RefusedError("invalid_cursor", "must come from the next or previous link of a page")
    return cursor


class PageQuery(Record):
    """The base of every list's filters."""

    cursor: Annotated[str, AfterValidator(_checked_cursor)] = ""
    page_size: Annotated[int, Field(ge=1, description=f"More than {MAX_PAGE_SIZE} counts as {MAX_PAGE_SIZE}.")] = 50

    def narrow(self, rows: QuerySet[M], **lookups: str) -> QuerySet[M]:
        """`query.narrow(rows, project_id="project__ref")` applies each named filter that was given."""
        return rows.filter(**{lookup: value for name, lookup in lookups.items() if (value := getattr(self, name))})


@dataclass(frozen=True)
class Page(Generic[Row]):
    rows: list[Row]
    next: str | None  # a query string, with its question mark
    previous: str | None
    span: str = ""  # such as "101 to 200 of 250", where that is known


def paginate(listing: Listing[M], query: PageQuery) -> Page[M]:
    size = min(query.page_size, MAX_PAGE_SIZE)
    cursor = _CURSOR.fullmatch(query.cursor)
    position = (int(cursor[2]), int(cursor[3])) if cursor else None
    if cursor and position and cursor[1] == "before":
        found = listing.before(position, size + 1)
        rows, has_previous, has_next = found[-size:], len(found) > size, True
    else:
        found = listing.after(position, size + 1)
        rows, has_previous, has_next = found[:size], position is not None, len(found) > size

    def link(direction: str, row: M) -> str:
        value, tie = listing.position(row)
        return "?" + query_string(query, cursor=f"{direction}.{value}.{tie}")

    return Page(
        rows,
        link("after", rows[-1]) if rows and has_next else None,
        link("before", rows[0]) if rows and has_previous else None,
    )


def paginate_list(rows: Sequence[Row], size: int, query: Record | None, key: str = "page") -> Page[Row]:
    """`key` names the query's page number. With no query, this is the first page, with no links."""
    found = Paginator(rows, size).get_page(getattr(query, key, 1))

    def link(exists: bool, number: int) -> str | None:
        return "?" + query_string(query, **{key: number}) if exists and query else None

    span = f"{found.start_index():,} to {found.end_index():,} of {len(rows):,}" if found.has_other_pages() else ""
    return Page(
        list(found), link(found.has_next(), found.number + 1), link(found.has_previous(), found.number - 1), span
    )
