"""`--run-id nightly-{now:date}`: a key that both sides get from the clock, in whatever zone each stands."""

import re
from datetime import UTC, datetime

from pilot.core.errors import RefusedError

# These need no `%`, at which a crontab ends its command.
_NAMED_FORMATS = {
    "month": "%Y-%m",
    "week": "%G-W%V",
    "date": "%Y-%m-%d",
    "hour": "%Y-%m-%dT%H",
    "minute": "%Y-%m-%dT%H:%M",
}
_PLACEHOLDER = re.compile(r"\{now:([^{}]*)\}")
_DATE_FORMAT = re.compile(r"(?=.*%)(?:[^%]|%[YymdHIMSfjGVUWuwaAbBpzZFTRs])+")


def fill_run_id(template: str, now: datetime) -> str:
    if "{now" in _PLACEHOLDER.sub("", template):
        raise _invalid()
    return _PLACEHOLDER.sub(lambda found: _spelled(now.astimezone(UTC), found[1]), template)


def _spelled(now: datetime, given: str) -> str:
    # cron takes the backslash away. A shell does not, when the same line is tried by hand.
    date_format = _NAMED_FORMATS.get(given, given.replace("\\%", "%"))
    if not _DATE_FORMAT.fullmatch(date_format):
        raise _invalid()
    return now.strftime(date_format.replace("%s", str(int(now.timestamp()))))  # the C library's %s is local


def _invalid() -> RefusedError:
    message = f"takes {{now:FORMAT}}, where FORMAT is {', '.join(_NAMED_FORMATS)}, or one like %Y%m%d"
    return RefusedError("invalid_option", message, "--run-id")
