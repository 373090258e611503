"""`--run-id TEMPLATE`: builds the key that both sides share, such as `{job}-{start:%Y-%m-%d}`."""

import re
import string
from collections.abc import Callable, Container
from datetime import datetime

from pilot.core.errors import RefusedError
from pilot.formats.reports.keys import fold, shown

# Each of these stands for the run's start, unless the file has a column of that name. The value is its date format.
START_NAMES = {
    **dict.fromkeys(("start", "startedat", "starttime"), "%Y-%m-%dT%H:%M:%S"),
    **dict.fromkeys(("startdate", "date"), "%Y-%m-%d"),
}

_DATE_FORMAT = re.compile(r"(?=.*%)(?:[^%]|%[YymdHIMSfjGVUWuwaAbBpzFT])+")
_MAX_LENGTH = 200


class RunIdTemplate:
    def __init__(self, template: str) -> None:
        try:
            parsed = list(string.Formatter().parse(template))
        except ValueError:
            raise _invalid("has a brace that is not closed") from None
        if len(template) > _MAX_LENGTH:
            raise _invalid(f"must be at most {_MAX_LENGTH} characters")
        for _, name, date_format, conversion in parsed:
            if (name is not None and not fold(name)) or conversion:
                raise _invalid("must have a column's name in each pair of braces")
            if date_format and not _DATE_FORMAT.fullmatch(date_format):
                raise _invalid("must have a date format, such as %Y-%m-%d or %H%M, after a colon")
        self._parts = [(literal, fold(name or ""), date_format or "") for literal, name, date_format, _ in parsed]
        self.names = {fold(name): shown(name.strip(), "a name") for _, name, _, _ in parsed if name}
        """Each folded name, with its spelling for messages."""
        self.formatted_names = {name for _, name, date_format in self._parts if date_format}

    def fill(self, text_of: Callable[[str], str], time_of: Callable[[str], datetime], starts: Container[str]) -> str:
        """All three deal in folded names. `starts` are those that stand for the run's start in this file."""
        pieces = []
        for literal, name, given_format in self._parts:
            pieces.append(literal)
            if date_format := given_format or (START_NAMES[name] if name in starts else ""):
                pieces.append(time_of(name).strftime(date_format))
            elif name:
                pieces.append(text_of(name))
        return "".join(pieces)


def _invalid(message: str) -> RefusedError:
    return RefusedError("invalid_option", f"{message}; an example is {{job}}-{{start:%Y-%m-%d}}", "--run-id")
