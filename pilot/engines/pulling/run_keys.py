"""The key that a run shares with the other side. One that lacks a part of it is refused, never guessed at."""

from datetime import UTC, datetime, tzinfo
from typing import Any

from pilot.core.errors import RefusedError
from pilot.engines.base import EngineRun
from pilot.engines.settings import PARAMS, Pipeline
from pilot.formats.reports.keys import shown
from pilot.formats.reports.paths import ResultPath
from pilot.formats.reports.run_ids import TIME_FORMAT


def run_id_of(run: EngineRun, settings: Pipeline) -> str:
    if settings.template:
        return settings.template.render(lambda name, date_format: _part(run, name, date_format, settings))
    if run.scheduled:
        return (run.scheduled.astimezone(UTC) + settings.shift).strftime(TIME_FORMAT)
    if run.partition:
        return run.partition
    message = "needs a scheduled time or a partition, and this run has neither; set `run_id`, as to {params.day}"
    raise RefusedError("required", message, "run_id")


def _part(run: EngineRun, name: str, date_format: str, settings: Pipeline) -> str:
    value: Any
    if name.startswith(PARAMS):
        value = ResultPath(name.removeprefix(PARAMS)).find(run.params, "run_id")
    else:
        value = {"scheduled": run.scheduled, "start": run.started, "id": run.id, "partition": run.partition}[name]
    named = f"{{{shown(name, 'params.PATH')}}}"
    if value in (None, "") or isinstance(value, dict | list):
        raise RefusedError("required", f"needs {named}, and this run has no such value", "run_id")
    if not (date_format or isinstance(value, datetime)):
        return as_text(value)
    try:
        # The shift is on the zone's clock, so that a day earlier is the day before when the clocks change, too.
        return (_in_zone(value, settings.zone) + settings.shift).strftime(date_format or TIME_FORMAT)
    except (ValueError, OverflowError):
        raise RefusedError("invalid_time", f"needs {named} to be an ISO date or time", "run_id") from None


def _in_zone(value: Any, zone: tzinfo) -> datetime:
    """A date, or a time with no offset, is taken as it stands."""
    time = value if isinstance(value, datetime) else datetime.fromisoformat(as_text(value))
    return time.astimezone(zone) if time.tzinfo else time.replace(tzinfo=zone)


def as_text(value: Any) -> str:
    """As JSON spells it, and 7.0 as 7: engines differ in what they make of a number."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
