"""Checks the options of an import, as they are typed in flags or in the upload form."""

import io
from collections.abc import Iterable
from datetime import UTC, tzinfo
from zoneinfo import ZoneInfo, available_timezones

from pilot.core.errors import RefusedError
from pilot.core.records.vocabulary import Side
from pilot.core.validation.values import checked_ref
from pilot.formats.reports.keys import FIELD_PREFIX, SCALAR_KEYS, TAG_PREFIX, key_for
from pilot.formats.reports.options import ImportOptions
from pilot.formats.reports.paths import ResultPath
from pilot.formats.reports.readers import FORMATS
from pilot.formats.reports.run_ids import RunIdTemplate

DATE_ORDERS = ("dmy", "mdy", "ymd")
DECIMAL_MARKS = ("point", "comma")
OPTION_NAMES = (
    *("side", "project", "automation", "format", "map", "set", "run_id"),
    *("timezone", "date_order", "decimal_mark", "encoding", "field", "tag"),
)
REPEATED_OPTIONS = ("map", "set", "field", "tag")

_KEYS = f"KEY is fields.NAME, tags.NAME or one of {', '.join(SCALAR_KEYS)}"


def parse_options(
    *,
    side: str = "",
    project: str = "",
    automation: str = "",
    format: str = "",
    map: Iterable[str] = (),
    set: Iterable[str] = (),
    run_id: str = "",
    timezone: str = "",
    date_order: str = "",
    decimal_mark: str = "",
    encoding: str = "",
    field: Iterable[str] = (),
    tag: Iterable[str] = (),
) -> ImportOptions:
    """Each argument is named after its flag, which is also the `field` of a refusal."""
    named = {
        "side": _choice(side, tuple(Side), "--side"),
        "project_id": _ref(project, "--project"),
        "automation_id": _ref(automation, "--automation"),
    }
    return ImportOptions(
        defaults=dict(_default(pair) for pair in set) | {key: value for key, value in named.items() if value},
        renames=dict(_rename(pair) for pair in map),
        run_id=RunIdTemplate(run_id.strip()) if run_id.strip() else None,
        format=_choice(format, tuple(FORMATS), "--format"),
        zone=named_zone(timezone.strip(), "--timezone"),
        date_order=_choice(date_order, DATE_ORDERS, "--date-order"),
        decimal_mark=_choice(decimal_mark, DECIMAL_MARKS, "--decimal-mark"),
        encoding=_encoding(encoding.strip()),
        picks=_picks(field, FIELD_PREFIX, "--field") | _picks(tag, TAG_PREFIX, "--tag"),
    )


def _choice(text: str, choices: tuple[str, ...], flag: str) -> str:
    if text and text not in choices:
        raise RefusedError("invalid_option", f"must be one of {', '.join(choices)}", flag)
    return text


def _ref(text: str, flag: str) -> str:
    try:
        return checked_ref(text.strip()) if text.strip() else ""
    except RefusedError as refusal:
        raise RefusedError(refusal.rule, refusal.message, flag) from None


def _rename(pair: str) -> tuple[str, str]:
    column, _, target = pair.rpartition("=")
    if column.strip() and not target.strip():
        return column.strip(), ""
    if column.strip() and (key := key_for(target)):
        return column.strip(), key
    target, _, column = pair.partition("=")  # written the other way round, it can only mean one thing
    if column.strip() and (key := key_for(target)):
        return column.strip(), key
    raise RefusedError("invalid_option", f"must be COLUMN=KEY, such as Result=status; {_KEYS}", "--map")


def _default(pair: str) -> tuple[str, str]:
    target, _, value = pair.partition("=")
    if value.strip() and (key := key_for(target)):
        return key, value.strip()
    raise RefusedError("invalid_option", f"must be KEY=VALUE, such as workflow_version=7; {_KEYS}", "--set")


def _picks(pairs: Iterable[str], prefix: str, flag: str) -> dict[str, ResultPath]:
    picks = {}
    for pair in pairs:
        name, _, path = (part.strip() for part in pair.partition("="))
        if not (name.removeprefix(prefix) and path):
            raise RefusedError("invalid_option", "must be NAME=PATH, such as rows=totals.rows", flag)
        if (key := prefix + _ref(name.removeprefix(prefix), flag)) in picks:
            raise RefusedError("invalid_option", "gives one name twice", flag)
        picks[key] = ResultPath(path, flag)
    return picks


def named_zone(name: str, option: str | None = None) -> tzinfo | None:
    if not name:
        return None
    if name.upper() in ("UTC", "Z"):
        return UTC
    if known := next((zone for zone in available_timezones() if zone.lower() == name.lower()), None):
        return ZoneInfo(known)
    raise RefusedError("invalid_option", "must be a time zone's name, such as Europe/Berlin or UTC", option)


def _encoding(name: str) -> str:
    if name.lower() in ("", "utf-8", "utf8"):
        return ""
    try:
        io.TextIOWrapper(io.BytesIO(), name)
    except (LookupError, ValueError):
        raise RefusedError("invalid_option", "must name an encoding, such as cp1252 or utf-16", "--encoding") from None
    return name
