"""The filter by a tag. `KEY:VALUE` can be read in several ways if either holds a colon, and `KEY = VALUE` cannot."""

import re
from collections.abc import Collection
from typing import Annotated

from pydantic import AfterValidator, StrictStr
from pydantic_core import to_json

from pilot.core.errors import RefusedError
from pilot.core.segments import tag_text
from pilot.core.validation.leaks import screen_field
from pilot.core.validation.values import checked_ref, checked_summary
from pilot.runs.models import MarkKind
from pilot.runs.search.streams import Mark, Stream, holds_any

_SPELLED_OUT = re.compile(r"(\S+) +=(?: +(\S*))?")  # a ref holds no space


def _checked(typed: str) -> str:
    if found := _SPELLED_OUT.fullmatch(typed):
        # Screened as a report's tag is. As one text, `password = rotated` would read as a secret.
        screen_field(checked_ref(found[1]), found[2] and checked_ref(found[2]))
        return typed
    return checked_summary(typed)


TagFilter = Annotated[StrictStr, AfterValidator(_checked)]


def tagged(wanted: str, automation_ids: Collection[int], stream: Stream) -> Stream:
    """`stream`, narrowed to the runs with that tag."""
    tests = []
    if found := _SPELLED_OUT.fullmatch(wanted):
        key, value = found[1], found[2] or ""
        wanted = tag_text(key, value)
        if wanted.count(":") > 1:  # another tag may have the same mark
            entry = f"{to_json(key).decode()}:{to_json(value).decode() if value else ''}"
            tests = [holds_any("tags_json", ["{" + entry, "," + entry])]
    elif ":" not in wanted or " " in wanted:  # not in the type, so that the form keeps what was typed
        raise RefusedError("invalid_tag", "must read KEY:VALUE, or KEY = VALUE", "tag")
    marks = [*stream.marks, Mark(MarkKind.TAG, automation_ids, wanted)]
    return stream._replace(marks=marks, tests=[*stream.tests, *tests])
