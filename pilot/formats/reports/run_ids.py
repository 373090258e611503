"""`--run-id TEMPLATE`: builds the key that both sides share, such as `{job}-{start:%Y-%m-%d}`."""

import re
import string
from collections.abc import Callable
from datetime import datetime

from pilot.core.errors import RefusedError
from pilot.formats.reports.keys import fold, shown

# Each of these stands for the run's start, unless the file has a column of that name. The value is its date format.
START_NAMES = {"start": "%Y-%m-%dT%H:%M:%S", "startdate": "%Y-%m-%d", "date": "%Y-%m-%d"}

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
        self.dated_names = {name for _, name, date_format in self._parts if date_format or name in START_NAMES}

    def fill(self, text_of: Callable[[str], str], time_of: Callable[[str], datetime]) -> str:
        """Both callables take a folded name."""
        return "".join(literal + _part(name, form, text_of, time_of) for literal, name, form in self._parts)


def _part(name: str, date_format: str, text_of: Callable[[str], str], time_of: Callable[[str], datetime]) -> str:
    if not name:
        return ""
    # A start is always spelled anew: the two sides' files are unlikely to spell it alike.
    if date_format := date_format or START_NAMES.get(name, ""):
        return time_of(name).strftime(date_format)
    return text_of(name)


def _invalid(message: str) -> RefusedError:
    return RefusedError("invalid_option", f"{message}; an example is {{job}}-{{start:%Y-%m-%d}}", "--run-id")
