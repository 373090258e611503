"""A few of a long run's events can stand for them all, so that one more event need not read every other."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby

from pilot.core.comparison.anomalies import REPORTED, UNCOUNTED, EventFindings, EventSummary

Attempt = tuple[str, int]  # a side, and its count


def condense(events: list[EventSummary], findings: EventFindings) -> list[EventSummary]:
    """Events in which `examine` has the same `findings`, now and after any that `follow` them."""
    attempts = _by_attempt(events)
    needed: set[Attempt] = {*findings.open_claims, *((one.side, one.attempt_count) for one in findings.anomalies)}
    for side in {side for side, _ in attempts}:
        own = [attempt for attempt in attempts if attempt[0] == side]
        reported = [attempt for attempt in own if any(event.place == REPORTED for event in attempts[attempt])]
        if (side, UNCOUNTED) in attempts:  # its tries may yet merge, and so open a claim that they had ended
            needed.update(own)
        # The one that began last has ended the claims before it, and the highest tells new attempts from dropped ones.
        needed.update([max(own), *sorted(reported, key=lambda attempt: attempts[attempt][0].time_ns)[-1:]])
    return [event for attempt in sorted(needed) for event in _without_repeats(attempts[attempt])]


def follow(condensed: list[EventSummary], arriving: Iterable[EventSummary]) -> bool:
    """Whether each is of a new attempt, or later than all that is kept of its own. If not, the dropped ones matter."""
    attempts = _by_attempt(condensed)
    highest = dict(sorted(attempts))
    return all(
        event > known[-1]
        if (known := attempts.get((event.side, event.attempt_count)))
        else event.attempt_count > highest.get(event.side, -1)
        for event in arriving
    )


def _by_attempt(events: Iterable[EventSummary]) -> dict[Attempt, list[EventSummary]]:
    attempts = defaultdict(list)
    for event in sorted(events):
        attempts[event.side, event.attempt_count].append(event)
    return attempts


def _without_repeats(events: list[EventSummary]) -> Iterator[EventSummary]:
    """Of one attempt, in order. Heartbeats, for one, differ only in their time."""
    if events[0].attempt_count != UNCOUNTED:
        yield from sorted({event[1:]: event for event in reversed(events)}.values())
        return
    # Where tries are told apart by who is still busy, the end of each stretch counts too.
    for _, stretch in groupby(events, key=lambda event: event[1:]):
        first, *others = stretch
        yield from (first, *others[-1:])
