"""What the filters of every list are made of."""

from typing import Annotated

from pydantic import AfterValidator, Field

from pilot.core.times import parse_time, to_ns

Id = Annotated[int, Field(ge=1, lt=2**63)]


def moment_ns(text: str) -> int:
    """A date, or a time in UTC unless it has an offset."""
    if len(text) == len("2026-06-10"):
        text += "T00:00"
    has_offset = text[-1] in "Zz" or "+" in text or "-" in text[10:]
    return to_ns(time) if (time := parse_time(text if has_offset else text + "Z")) else 0


def _checked_moment(text: str) -> str:
    if text:
        moment_ns(text)
    return text


Moment = Annotated[str, AfterValidator(_checked_moment)]
