"""How long to wait before trying again."""

from dataclasses import dataclass

_MOST_DOUBLINGS = 64  # far past any longest pause, and short of a float's overflow


@dataclass(frozen=True, slots=True)
class Backoff:
    """Pauses that double from the first to the longest."""

    first_seconds: float
    longest_seconds: float

    def pause(self, earlier_failures: int, *, asked: float = 0, jitter: float = 1) -> float:
        """`asked` is the other side's Retry-After, which holds up to the longest pause. `jitter` scales our own."""
        own = min(self.first_seconds * 2.0 ** min(earlier_failures, _MOST_DOUBLINGS), self.longest_seconds)
        return min(max(own * jitter, asked), self.longest_seconds)
