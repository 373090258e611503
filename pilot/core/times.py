"""Times as reporters send them: RFC 3339 with an offset, to the nanosecond."""

import re
from datetime import UTC, datetime, timedelta
from typing import Any, SupportsIndex

from pilot.core.errors import UnsafeMetadataError

SECOND = 1_000_000_000
HOUR = 3600 * SECOND
DAY = 24 * HOUR

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_LAST = datetime(2262, 1, 1, tzinfo=UTC)  # nanoseconds since 1970 must fit 64 bits
_MICROSECOND = timedelta(microseconds=1)
_RFC_3339 = re.compile(
    r"\d{4}-\d\d-\d\d[Tt ]\d\d:\d\d(?::\d\d(?:[.,]\d{1,6}(\d{0,3})\d{0,9})?)?([Zz]|[+-]\d\d(?::?[0-5]\d)?)?", re.ASCII
)


class Instant(datetime):
    """A datetime that also keeps the 0 to 999 nanoseconds that Python drops."""

    nanosecond = 0

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        return from_ns, (to_ns(self),)


def to_ns(time: datetime) -> int:
    """Nanoseconds since 1970."""
    since = time - _EPOCH
    return (since.days * 86_400 + since.seconds) * SECOND + since.microseconds * 1000 + getattr(time, "nanosecond", 0)


def from_ns(nanoseconds: int) -> datetime:
    microseconds, rest = divmod(nanoseconds, 1000)
    return _with_nanosecond(_EPOCH + microseconds * _MICROSECOND, rest)


def _with_nanosecond(time: datetime, nanosecond: int) -> datetime:
    if not nanosecond:
        return time
    instant = Instant.combine(time, time.timetz())
    instant.nanosecond = nanosecond
    return instant


def format_time(time: datetime) -> str:
    """A UTC time in RFC 3339, with as many of 0, 6 or 9 decimals as it needs."""
    if nanosecond := getattr(time, "nanosecond", 0):
        return f"{time.isoformat('T', 'microseconds')[:-6]}{nanosecond:03}Z"
    return f"{time.isoformat()[:-6]}Z"


def parse_time(value: object) -> datetime | None:
    """The time in UTC; None for null, empty text and Go's zero time."""
    if value is None or value == "":
        return None
    if isinstance(value, str) and (found := _RFC_3339.fullmatch(value)):
        if value.startswith(("0001-01-01", "0000-12-31")):  # the zero time, in any zone
            return None
        try:
            time = datetime.fromisoformat(value.upper())
        except ValueError:
            raise UnsafeMetadataError("invalid_time", "is not a date and time that exists") from None
        nanosecond = int(found[1].ljust(3, "0")) if found[1] else 0
    elif isinstance(value, datetime):
        if value.year == 1:
            return None
        time, nanosecond = value, getattr(value, "nanosecond", 0)
    else:
        raise UnsafeMetadataError("invalid_time", "must be an RFC 3339 time, such as 2026-06-10T08:00:00Z")
    if time.tzinfo is not UTC and time.utcoffset() is None:
        raise UnsafeMetadataError("no_offset", "needs a time zone offset, such as Z or +02:00")
    if not _EPOCH <= time < _LAST:
        raise UnsafeMetadataError("time_out_of_range", "must be between the years 1970 and 2261")
    return _with_nanosecond(time.astimezone(UTC), nanosecond)


def day_label(day: int) -> str:
    return (_EPOCH + timedelta(days=day)).date().isoformat()
