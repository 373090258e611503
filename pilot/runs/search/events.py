"""The order in which a run's events are shown."""

from collections.abc import Iterable

from pilot.core.comparison.anomalies import PLACE
from pilot.runs.models import StoredEvent


def oldest_first(events: Iterable[StoredEvent]) -> list[StoredEvent]:
    """Events of one instant stand in the order that a runner passes them."""
    return sorted(
        events, key=lambda event: (event.observed_ns, event.attempt_count, PLACE[event.boundary], event.digest)
    )
