"""A RunnerShadowRecorder for tests and local trials."""

import threading

from pilot.core.records import RunnerShadowEvent


class InMemoryRunnerShadowRecorder:
    """Validates events and keeps them in order. Safe to share between threads."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._events: list[RunnerShadowEvent] = []

    def record_runner_shadow_event(self, event: RunnerShadowEvent) -> None:
        checked = event.revalidated()
        with self._lock:
            self._events.append(checked)

    def events(self) -> list[RunnerShadowEvent]:
        """Copies of what was recorded."""
        with self._lock:
            recorded = list(self._events)
        return [event.model_copy(deep=True) for event in recorded]
