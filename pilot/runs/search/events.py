"""The order in which a run's events are shown."""

from collections.abc import Iterable

from pilot.core.records.vocabulary import RunnerShadowBoundary
from pilot.runs.models import StoredEvent

_BOUNDARIES: list[str] = list(RunnerShadowBoundary)


def oldest_first(events: Iterable[StoredEvent]) -> list[StoredEvent]:
    """Events of one instant stand in the order that a runner passes them."""
    return sorted(
        events,
        key=lambda event: (event.observed_ns, event.attempt_count, _BOUNDARIES.index(event.boundary), event.digest),
    )
