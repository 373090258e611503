"""Dates and times as spreadsheets, databases and shells spell them. What could mean two things is never guessed."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo

from pilot.core.errors import RefusedError
from pilot.core.times import from_ns, parse_time, to_ns
from pilot.formats.reports.values.days import DayReader

_RFC_3339 = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{1,9})?(?:Z|[+-]\d\d:\d\d)", re.ASCII)
_PLAIN = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d", re.ASCII)
_EPOCH_TIME = re.compile(r"(\d{10})(?:[.,](\d{1,9})|((?:\d{3}){0,3}))", re.ASCII)
_SERIAL_DAY = re.compile(r"[3-7]\d{4}(?:[.,]\d+)?", re.ASCII)
_COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)(?:[T _-]?(\d\d)(\d\d)(\d\d)?)?(Z|[+-]\d{4})?", re.ASCII)
_TIME_OF_DAY = re.compile(
    r"(?:T|,? (?:at |- )?|_|^)(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?"
    r"(?: ?(?P<half>[AP])\.?M\b\.?)?"
    r"(?: ?(?:GMT|UTC)?(?P<sign>[+-])(?P<hours>\d{1,2}):?(?P<minutes>[0-5]\d)?(?!\d)(?: \(.*\)| [A-Z]{3,5}|\[.*\])?"
    r"| ?(?P<abbreviation>Z|[A-Z]{3,5})\b)?",
    re.ASCII | re.IGNORECASE,
)
# Each of these is one system's own way, and becomes a spelling that the rest of this file reads.
_RESPELLINGS = tuple(
    (re.compile(pattern, re.ASCII | re.IGNORECASE), replacement)
    for pattern, replacement in (
        (r" m=[+-][\d.]+$", ""),  # Go's String(), with its monotonic clock
        (r"^/Date\((\d{13})(?:[+-]\d{4})?\)/$", r"\1"),  # Windows PowerShell's JSON
        (r"^(\d{4})年 ?(\d\d?)月 ?(\d\d?)日 ?", r"\1-\2-\3 "),
        (r" @ ", " "),  # Kibana
        (r"([a-z]/?\d{4}):(?=\d\d:)", r"\1 "),  # web servers' logs, and SAS
        (r"(?<=\d\d)[ _-](\d\d?)\.(\d\d)\.(\d\d)(?=[., ]|$)", r" \1:\2:\3"),  # Oracle and Db2
        (r"(:\d\d:\d\d):(\d{3})(?!\d)", r"\1.\2"),  # SQL Server
        (r" (\d\d?) ?([ap]m)\b", r" \1:00 \2"),
    )
)
_SERIAL_EPOCH = datetime(1899, 12, 30)  # noqa: DTZ001 - a spreadsheet's days have no zone
_LONGEST = 80
NO_ZONE = "has no offset, and the day in --run-id depends on its zone; name that with --timezone, such as UTC"


class DateReader:
    """Reads one file's times, once `days` has surveyed them."""

    def __init__(self, zone: tzinfo | None, order: str) -> None:
        self.zone = zone or UTC
        self.days = DayReader(order)
        self.has_assumed_zone = False
        self._is_zone_given = zone is not None

    def lacks_zone(self, value: object) -> bool:
        """True for a time of day whose zone neither it nor the person has named."""
        if self._is_zone_given or len(text := " ".join(str(value).split())) > _LONGEST or _RFC_3339.fullmatch(text):
            return False
        if _SERIAL_DAY.fullmatch(text):
            return not text.isdigit()
        parts = _TIME_OF_DAY.search(_respelled(text))
        return parts is not None and not parts["sign"] and not parts["abbreviation"]

    def read(self, value: object) -> datetime | None:
        """The time in UTC, or None for Go's zero time."""
        text = " ".join(str(value).split())
        if _RFC_3339.fullmatch(text):
            return parse_time(text)
        try:
            if len(text) > _LONGEST:
                raise ValueError
            if _PLAIN.fullmatch(text):  # a short cut for the commonest spelling
                return parse_time(self._in_zone(datetime.fromisoformat(text)))
            time, nanoseconds = self._read(text)
            if time.year == 1:
                return None
            return parse_time(from_ns(to_ns(parse_time(time) or time) + nanoseconds))
        except RefusedError:
            raise
        except (ValueError, OverflowError):
            advice = "is not a date and time that pilot can read; write it like 2026-06-10 08:00:00"
            raise RefusedError("invalid_time", advice) from None

    def _read(self, text: str) -> tuple[datetime, int]:
        text = _respelled(text)
        if found := _EPOCH_TIME.fullmatch(text):
            return datetime.fromtimestamp(int(found[1]), UTC), _nanoseconds(found[2] or found[3])
        if _SERIAL_DAY.fullmatch(text):
            seconds = round(float(text.replace(",", ".")) * 86400)
            return self._in_zone(_SERIAL_EPOCH + timedelta(seconds=seconds)), 0
        parts = _TIME_OF_DAY.search(text)
        if parts is None:
            return self._in_zone(self._day(text)), 0
        day = self._day(f"{text[: parts.start()]} {text[parts.end() :]}".strip(" ,"))
        hour = int(parts["hour"])
        if parts["half"]:
            if not 1 <= hour <= 12:
                raise ValueError
            hour = hour % 12 + (12 if parts["half"] in "Pp" else 0)
        time = day.replace(hour=hour, minute=int(parts["minute"]), second=int(parts["second"] or 0))
        if parts["sign"]:
            offset = timedelta(hours=int(parts["hours"]), minutes=int(parts["minutes"] or 0))
            time = time.replace(tzinfo=timezone(-offset if parts["sign"] == "-" else offset))
        else:
            time = self._in_zone(time, (parts["abbreviation"] or "").upper())
        return time, _nanoseconds(parts["fraction"])

    def _day(self, text: str) -> datetime:
        return datetime(*self.days.read(text))  # noqa: DTZ001 - the zone comes later

    def _in_zone(self, time: datetime, abbreviation: str = "") -> datetime:
        if abbreviation in ("Z", "UTC", "GMT") or time.year == 1:
            return time.replace(tzinfo=UTC)
        early, late = time.replace(tzinfo=self.zone), time.replace(tzinfo=self.zone, fold=1)
        if abbreviation:
            # CST is a zone in three countries, so an abbreviation counts only if the named zone uses it.
            for reading in (early, late):
                if reading.tzname() == abbreviation:
                    return reading
            advice = "names its zone by an abbreviation; give that zone's full name with --timezone"
            raise RefusedError("ambiguous_time", advice)
        if early.utcoffset() != late.utcoffset():
            advice = "is in an hour that the clocks of --timezone skipped or repeated; add its offset, such as +02:00"
            raise RefusedError("ambiguous_time", advice)
        self.has_assumed_zone = True
        return early


def _respelled(text: str) -> str:
    for pattern, replacement in _RESPELLINGS:
        text = pattern.sub(replacement, text).rstrip()
    if not _EPOCH_TIME.fullmatch(text) and (found := _COMPACT.fullmatch(text)):
        year, month, day, hour, minute, second, offset = found.groups("")
        clock = f" {hour or '00'}:{minute or '00'}:{second or '00'}{offset}" if hour or offset else ""
        return f"{year}-{month}-{day}{clock}"
    return text


def _nanoseconds(fraction: str | None) -> int:
    return int((fraction or "")[:9].ljust(9, "0"))
