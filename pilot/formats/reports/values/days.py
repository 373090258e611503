"""The date of a time: which of its numbers is the day, the month and the year."""

import re

from pilot.core.errors import RefusedError

Readings = dict[str, tuple[int, int, int]]
"""The year, month and day, under each order in which a date can be read."""

_NUMERIC = re.compile(r"(\d{1,4})([/.-]) ?(\d{1,2})\2 ?(\d{4}|\d{1,2})(?![\d:])\.?", re.ASCII)
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:length]: n for n, name in enumerate(_MONTH_NAMES.split(), 1) for length in (3, 4, 9)}
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6}\b[., ]*)?"
_NUMBER, _GAP = r"(\d{4}|\d\d?)(?!\d)(?:st|nd|rd|th)?", r"[ ,./'-]*(?:of )?"
_MONTH_BETWEEN = re.compile(rf"{_WEEKDAY}{_NUMBER}{_GAP}([a-z]{{3,9}}){_GAP}{_NUMBER}(?!:)", re.ASCII)
_MONTH_FIRST = re.compile(rf"{_WEEKDAY}([a-z]{{3,9}}){_GAP}{_NUMBER}{_GAP}{_NUMBER}", re.ASCII)
_ORDER_NAMES = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


class DayReader:
    """Reads one file's dates. `survey` each of them first, so that one clear date settles the file's unclear ones."""

    def __init__(self, order: str) -> None:
        self._given_order = order
        self._possible = set(_ORDER_NAMES)
        self._orders_used: set[str] = set()
        self._unclear: dict[object, tuple[int, str]] = {}  # the first of each kind, with its line

    def survey(self, text: str, line: int) -> None:
        """`text` begins with the date, and may go on."""
        if self._given_order or text[:4].isdigit():
            return
        text = text.lower()
        if (found := _NUMERIC.match(text) or _MONTH_BETWEEN.match(text)) and (readings := _readings(found[0])):
            if found.re is _NUMERIC or len(readings) < len(_ORDER_NAMES):
                self._possible &= readings.keys()
            days = list(readings.values())
            self._unclear.setdefault((*readings, *map(days.index, days), "." in found[0]), (line, found[0]))

    def unsettled(self) -> tuple[int, str] | None:
        """After the survey: the first line whose date the rest of the file does not settle, and what would."""
        for line, text in self._unclear.values():
            try:
                self._choose(text, _readings(text))
            except RefusedError as refusal:
                return line, refusal.message
        return None

    def inferred_orders(self) -> list[str]:
        return [_ORDER_NAMES[order] for order in sorted(self._orders_used)]

    def read(self, text: str) -> tuple[int, int, int]:
        """The year, month and day. Raises ValueError for what lacks one of them."""
        readings = _readings(text.lower())
        if not readings or (self._given_order and self._given_order not in readings):
            raise ValueError
        order = self._given_order or self._choose(text, readings)
        if not self._given_order and (len(readings) < len(_ORDER_NAMES) or len(set(readings.values())) > 1):
            self._orders_used.add(order)
        return readings[order]

    def _choose(self, text: str, readings: Readings) -> str:
        left = {order: day for order, day in readings.items() if order in self._possible} or readings
        if len(set(left.values())) == 1:
            return next(iter(left))
        if "dmy" in left and self._possible and (found := _NUMERIC.match(text)) and found[2] == ".":
            return "dmy"  # wherever dates are written with points
        orders = {day: order for order, day in reversed(left.items())}.values()
        could_be = " or ".join(_ORDER_NAMES[order] for order in sorted(orders))
        flags = " or ".join(f"--date-order {order}" for order in sorted(orders))
        raise RefusedError("ambiguous_date", f"could be {could_be}; say which with {flags}")


def _readings(text: str) -> Readings:
    if found := _NUMERIC.fullmatch(text):
        first, _, second, third = found.groups()
        parts = {"dmy": (third, second, first), "mdy": (third, first, second), "ymd": (first, second, third)}
        if len(first) == 4:
            parts = dict.fromkeys(parts, parts["ymd"])
    elif (found := _MONTH_BETWEEN.fullmatch(text)) and found[2] in _MONTHS:
        first, month, third = found[1], str(_MONTHS[found[2]]), found[3]
        parts = {"dmy": (third, month, first), "mdy": (third, month, first), "ymd": (first, month, third)}
        if len(first) == 4 or len(third) == 4:
            parts = dict.fromkeys(parts, parts["ymd" if len(first) == 4 else "dmy"])
    elif (found := _MONTH_FIRST.fullmatch(text)) and found[1] in _MONTHS:
        parts = dict.fromkeys(_ORDER_NAMES, (found[3], str(_MONTHS[found[1]]), found[2]))
    else:
        return {}
    # 31 June counts as a reading, or one slip of the pen would settle a whole file the wrong way.
    return {
        order: (_year(year), int(month), int(day))
        for order, (year, month, day) in parts.items()
        if len(year) in (2, 4) and 1 <= int(month) <= 12 and 1 <= int(day) <= 31
    }


def _year(digits: str) -> int:
    """Two digits stand for 1970 to 2069."""
    return int(digits) if len(digits) == 4 else 1970 + (int(digits) - 70) % 100
