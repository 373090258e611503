"""The runs behind each figure of an automation's rates."""

import time

from pydantic_core import to_json

from pilot.runs.counts.rates import RATE_MARKS, REACHED_BY_BOTH
from pilot.runs.evidence.rates import first_run_ns, rate_counts
from pilot.runs.evidence.window import window_of_the_shadow
from pilot.runs.models import Automation
from pilot.runs.search.schemas import RateFigure
from pilot.runs.search.streams import Mark, Stream, holds_any

_PARTS = {"current_failed": ("only_current", "both_failed"), "shadow_failed": ("only_shadow", "both_failed")}


def behind_rate(figure: RateFigure, step_id: str, automation: Automation, stream: Stream) -> list[Stream]:
    """`stream`, narrowed to that figure's runs. With no StepId, the figure is the whole run's."""
    window, since_ns = window_of_the_shadow(automation, time.time_ns()), automation.started_anew_ns
    starts = [f"[{since_ns},{is_first},{pk}," for pk in window.version_ids or () for is_first in (0, 1)]
    stream = stream._replace(
        tests=[*stream.tests, holds_any("rates_json", starts or [f"[{since_ns},1,"])],
        times=[*stream.times, ("gte", first_run_ns(automation, window))],
    )
    if figure == "pairs":
        reached = [f"{to_json(step_id).decode()}:{endings}" for endings in REACHED_BY_BOTH]
        return [stream._replace(tests=[*stream.tests, holds_any("rates_json", reached)])]
    versions = set(rate_counts(automation, window).filter(step_id=step_id).values_list("version", flat=True))
    marks = [Mark(RATE_MARKS[part], versions, step_id) for part in _PARTS.get(figure, [figure])]
    return [stream._replace(marks=[mark, *stream.marks]) for mark in marks]
