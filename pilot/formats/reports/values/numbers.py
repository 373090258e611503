"""Numbers as spreadsheets format them: 1,234.5 in one country, and 1.234,5 or 1 234,5 in another."""

import re
from decimal import Decimal

from pilot.core.errors import RefusedError

# A leading zero marks an id, which stays as it is.
_GRAMMARS = {
    "point": re.compile(r"(-?(?:[1-9]\d{0,2}(?:[, '’\xa0\u202f]\d{3})+|[1-9]\d*|0))(?:\.(\d+))?", re.ASCII),
    "comma": re.compile(r"(-?(?:[1-9]\d{0,2}(?:[. '’\xa0\u202f]\d{3})+|[1-9]\d*|0))(?:,(\d+))?", re.ASCII),
}
_NOT_PLAIN = re.compile(r"[^\d-]")
_EXPONENT = re.compile(r"\d+(?:[.,]\d+)?[eE][+-]?\d{1,2}", re.ASCII)
_WITH_UNIT = re.compile(r"(.*\d)\s*(ms|s|secs?|seconds?|m|mins?|minutes?|h|hours?)", re.IGNORECASE)
_STOPWATCH = re.compile(r"(\d{1,6}):([0-5]\d):([0-5]\d(?:[.,]\d{1,9})?)", re.ASCII)
_UNIT_MS = {"s": 1000, "m": 60_000, "h": 3_600_000}
_LONGEST = 60


class NumberReader:
    """Reads one file's numbers. `survey` each of them first, so that one clear number settles the decimal mark."""

    def __init__(self, mark: str) -> None:
        self.separates_with_commas = True
        self.has_respelled = False
        self.has_kept_formatted = False
        self._given_mark = mark
        self._marks_seen: set[str] = set()

    @property
    def mark(self) -> str:
        return self._given_mark or (next(iter(self._marks_seen)) if len(self._marks_seen) == 1 else "")

    def survey(self, text: object) -> None:
        if not isinstance(text, str) or text.isdigit() or len(text) > _LONGEST:
            return
        point, comma = (_GRAMMARS[mark].fullmatch(text) for mark in ("point", "comma"))
        if point and point[2] and not comma:
            self._marks_seen.add("point")
        # Where commas part the cells, a quoted "1,2" is as likely to be a list.
        elif comma and comma[2] and not point and not self.separates_with_commas:
            self._marks_seen.add("comma")

    def field(self, text: str) -> str:
        """A formatted number is spelled plainly. It stays text, so that the version 1.10 does not become 1.1."""
        if text.isdigit() or len(text) > _LONGEST:
            return text
        if plain := _plain(text, self.mark) if self.mark else None:
            self.has_respelled |= plain != text
            return plain
        if (_plain(text, "point") or _plain(text, "comma")) and _plain(text, "point") != text:
            self.has_kept_formatted = True
        return text

    def count(self, text: str) -> int:
        number = self._number(text)
        if number is None or number != int(number):
            raise RefusedError("not_an_integer", "must be a whole number")
        return int(number)

    def milliseconds(self, text: str) -> int | Decimal:
        if text.isdecimal() and len(text) <= _LONGEST:
            return int(text)
        if found := _STOPWATCH.fullmatch(text):
            return (int(found[1]) * 3600 + int(found[2]) * 60 + Decimal(found[3].replace(",", "."))) * 1000
        scale = 1
        if len(text) <= _LONGEST and (found := _WITH_UNIT.fullmatch(text)):
            text, unit = found[1], found[2].lower()
            scale = 1 if unit == "ms" else _UNIT_MS[unit[0]]
        if (number := self._number(text)) is None:
            raise RefusedError("not_a_number", "must be milliseconds, or a length of time such as 1.5s or 0:02:30")
        return number * scale

    def _number(self, text: str) -> Decimal | None:
        if len(text) > _LONGEST:
            return None
        if text.isdecimal() or _EXPONENT.fullmatch(text):
            return Decimal(text.replace(",", "."))
        readings = {mark: Decimal(plain) for mark in _GRAMMARS if (plain := _plain(text, mark))}
        if len(set(readings.values())) < 2:
            return next(iter(readings.values()), None)
        if mark := self.mark or ("point" if "." in text and self.separates_with_commas else ""):
            return readings[mark]
        advice = "has a mark that could part thousands or decimals; say which with --decimal-mark point or comma"
        raise RefusedError("ambiguous_number", advice)


def _plain(text: str, mark: str) -> str | None:
    if found := _GRAMMARS[mark].fullmatch(text):
        return _NOT_PLAIN.sub("", found[1]) + (f".{found[2]}" if found[2] else "")
    return None
