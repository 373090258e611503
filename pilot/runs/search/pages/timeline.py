"""A run's events as a timeline for each side: each boundary, and how long it was until the next."""

from dataclasses import dataclass
from itertools import pairwise

from pilot.core.comparison.anomalies import Anomaly
from pilot.core.records.vocabulary import RunnerShadowBoundary, Side
from pilot.runs.ingest.selectors import listed_events
from pilot.runs.models import Run, StoredEvent
from pilot.runs.search.events import oldest_first
from pilot.runs.search.schemas import TimelineQuery
from pilot.web.paging import paginate


@dataclass(frozen=True)
class Moment:
    event: StoredEvent
    until_next_ms: float | None
    start_percent: str
    width_percent: str
    is_double_claim: bool

    @property
    def boundary(self) -> str:
        return self.event.boundary.removeprefix("runner_")


@dataclass(frozen=True)
class Timeline:
    side: Side
    moments: list[Moment]
    earlier: str | None  # a query string, as is the next
    later: str | None


def timelines(run: Run, anomalies: list[Anomaly], query: TimelineQuery) -> list[Timeline]:
    """A page of events for each side that sent any: its latest, unless the query pages that side."""
    if run.last_event_ns is None:
        return []
    found = []
    for side in Side:
        its_query = query if query.timeline is side else query.model_copy(update={"timeline": side, "cursor": ""})
        page = paginate(listed_events(run, [side]), its_query)
        if page.rows:
            moments = _moments(oldest_first(page.rows), [one for one in anomalies if one.side is side])
            found.append(Timeline(side, moments, page.next, page.previous))
    return found


def _moments(events: list[StoredEvent], anomalies: list[Anomaly]) -> list[Moment]:
    """The wait between two attempts is idle time, and is drawn no longer than the work."""
    doubled = {anomaly.attempt_count for anomaly in anomalies if anomaly.kind == "double_claim"}
    gaps = [later.observed_ns - event.observed_ns for event, later in pairwise(events)]
    is_idle = [later.attempt_count != event.attempt_count for event, later in pairwise(events)]
    longest_work = max((gap for gap, idle in zip(gaps, is_idle, strict=True) if not idle), default=1)
    lengths = [min(gap, longest_work) for gap in gaps]
    whole, start, moments = sum(lengths) or 1, 0, []
    for event, gap, length in zip(events, [*gaps, None], [*lengths, 0], strict=False):
        until_next_ms = None if gap is None else gap / 1e6
        bar = f"{99 * start / whole:.2f}", f"{1 + 99 * length / whole:.2f}"
        is_double = event.attempt_count in doubled and event.boundary == RunnerShadowBoundary.CLAIMED
        moments.append(Moment(event, until_next_ms, *bar, is_double))
        start += length
    return moments
