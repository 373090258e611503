"""A run's events as a timeline: each boundary, and how long it was until the next."""

from dataclasses import dataclass
from itertools import pairwise

from pilot.runs.models import StoredEvent

MOST_SHOWN = 200


@dataclass(frozen=True)
class Moment:
    event: StoredEvent
    until_next_ms: float | None
    start_percent: str
    width_percent: str

    @property
    def boundary(self) -> str:
        return self.event.boundary.removeprefix("runner_")


def timeline(events: list[StoredEvent]) -> list[Moment]:
    """The latest MOST_SHOWN. The wait between two attempts is idle time, and is drawn no longer than the work."""
    events = events[-MOST_SHOWN:]
    gaps = [later.observed_ns - event.observed_ns for event, later in pairwise(events)]
    is_idle = [later.attempt_count != event.attempt_count for event, later in pairwise(events)]
    longest_work = max((gap for gap, idle in zip(gaps, is_idle, strict=True) if not idle), default=1)
    lengths = [min(gap, longest_work) for gap in gaps]
    whole, start, moments = sum(lengths) or 1, 0, []
    for event, gap, length in zip(events, [*gaps, None], [*lengths, 0], strict=False):
        until_next_ms = None if gap is None else gap / 1e6
        moments.append(Moment(event, until_next_ms, f"{99 * start / whole:.2f}", f"{1 + 99 * length / whole:.2f}"))
        start += length
    return moments
