"""Templates that build the key that both sides share, such as `{job}-{start:%Y-%m-%d}`: for files, and for sources."""

import re
import string
from collections.abc import Callable, Container
from datetime import datetime

from pilot.core.errors import RefusedError
from pilot.formats.reports.keys import fold, shown

TIME_FORMAT = "%Y-%m-%dT%H:%M:%S"  # of a time that is given none
# Each of these stands for the run's start, unless the file has a column of that name. The value is its date format.
START_NAMES = {
    **dict.fromkeys(("start", "startedat", "starttime"), TIME_FORMAT),
    **dict.fromkeys(("startdate", "date"), "%Y-%m-%d"),
}

_DATE_FORMAT = re.compile(r"(?=.*%)(?:[^%]|%[YymdHIMSfjGVUWuwaAbBpzFT])+")
_MAX_LENGTH = 200


class RunIdTemplate:
    """`option` and `example` are for the refusal of one that is malformed."""

    def __init__(self, template: str, option: str = "--run-id", example: str = "{job}-{start:%Y-%m-%d}") -> None:
        def invalid(message: str) -> RefusedError:
            return RefusedError("invalid_option", f"{message}; an example is {example}", option or None)

        try:
            parsed = list(string.Formatter().parse(template))
        except ValueError:
            raise invalid("has a brace that is not closed") from None
        if len(template) > _MAX_LENGTH:
            raise invalid(f"must be at most {_MAX_LENGTH} characters")
        for _, name, date_format, conversion in parsed:
            if (name is not None and not fold(name)) or conversion:
                raise invalid("must have a name in each pair of braces")
            if date_format and not _DATE_FORMAT.fullmatch(date_format):
                raise invalid("must have a date format, such as %Y-%m-%d or %H%M, after a colon")
        self._parts = [(literal, (name or "").strip(), date_format or "") for literal, name, date_format, _ in parsed]
        self.spelled_names = [name for _, name, _ in self._parts if name]
        self.names = {fold(name): shown(name, "a name") for name in self.spelled_names}
        """Each folded name, with its spelling for messages."""
        self.formatted_names = {fold(name) for _, name, date_format in self._parts if date_format}

    def render(self, part: Callable[[str, str], str]) -> str:
        """`part` is given each name as it is spelled, and its date format, which may be empty."""
        return "".join(literal + (part(name, given) if name else "") for literal, name, given in self._parts)

    def fill(self, text_of: Callable[[str], str], time_of: Callable[[str], datetime], starts: Container[str]) -> str:
        """From a file's row. All three deal in folded names. `starts` are those that stand for the run's start."""

        def part(spelled: str, given_format: str) -> str:
            name = fold(spelled)
            date_format = given_format or (START_NAMES[name] if name in starts else "")
            return time_of(name).strftime(date_format) if date_format else text_of(name)

        return self.render(part)
