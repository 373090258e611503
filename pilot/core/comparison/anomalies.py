"""What a run's events say about its runners."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal, NamedTuple

from pilot.core.records.vocabulary import RunnerShadowBoundary, Side

AnomalyKind = Literal["double_claim", "out_of_order", "unclaimed_report", "stalled"]

PLACE = {boundary.value: place for place, boundary in enumerate(RunnerShadowBoundary)}
_CLAIMED = PLACE[RunnerShadowBoundary.CLAIMED]
REPORTED = PLACE[RunnerShadowBoundary.REPORTED]

UNCOUNTED = 0  # the attempt of an event that gives none


class EventSummary(NamedTuple):
    """In the order that events sort by."""

    time_ns: int
    place: int  # of its boundary, in a runner's loop
    attempt_count: int
    claim_id: str
    runner_id: str
    side: str

    @classmethod
    def of(cls, event: Mapping[str, Any], time_ns: int) -> "EventSummary":
        """From a RunnerShadowEvent's keys, which may leave defaults out."""
        ids = event.get("claim_id", ""), event.get("runner_id", ""), event.get("side", Side.CURRENT)
        return cls(time_ns, PLACE[event["boundary"]], event.get("attempt_count", UNCOUNTED), *ids)

    @property
    def claimant(self) -> str:
        return self.claim_id or self.runner_id


class Anomaly(NamedTuple):
    kind: AnomalyKind
    attempt_count: int
    side: Side
    claim_ids: tuple[str, ...] = ()


class EventFindings(NamedTuple):
    """`open_claims` has the time of each claim that may still report, by side and attempt. The clock stalls one."""

    anomalies: list[Anomaly]
    open_claims: dict[tuple[Side, int], int]


def examine(summaries: Iterable[EventSummary]) -> EventFindings:
    """The order of `summaries` does not matter. A skipped boundary is no anomaly: a runner may fail early."""
    sides: dict[str, dict[int, list[EventSummary]]] = defaultdict(lambda: defaultdict(list))
    for event in sorted(summaries):
        sides[event.side][event.attempt_count].append(event)
    findings = EventFindings([], {})
    for side in sorted(sides):  # each has runners of its own, which know nothing of the other's
        _examine_side(Side(side), sides[side], findings)
    return findings


def _examine_side(side: Side, attempts: dict[int, list[EventSummary]], findings: EventFindings) -> None:
    tries = [events for attempt in sorted(attempts) for events in _tries(attempts[attempt])]
    # A try that crashed is over once one that began after it has reported.
    last_reported_ns = max((events[0].time_ns for events in tries if _has(events, REPORTED)), default=0)
    for events in tries:
        attempt, is_reported = events[0].attempt_count, _has(events, REPORTED)
        claims = [event for event in events if event.place == _CLAIMED]
        claim_ids = tuple(dict.fromkeys(event.claim_id for event in events if event.claim_id))
        is_double = len(claim_ids) > 1 or len({claim.runner_id for claim in claims} - {""}) > 1
        if is_double:
            findings.anomalies.append(Anomaly("double_claim", attempt, side, claim_ids))
        if _runs_backwards(events, per_claimant=is_double):
            findings.anomalies.append(Anomaly("out_of_order", attempt, side))
        if is_reported and not claims:
            findings.anomalies.append(Anomaly("unclaimed_report", attempt, side, claim_ids))
        if claims and not is_reported and claims[0].time_ns >= last_reported_ns:
            findings.open_claims.setdefault((side, attempt), claims[0].time_ns)


def _tries(events: list[EventSummary]) -> Iterator[list[EventSummary]]:
    """A runner that counts no attempts has retried where one claimant is done before the next, and either reports."""
    if events[0].attempt_count != UNCOUNTED:
        yield events
        return
    last_of = {event.claimant: place for place, event in enumerate(events)}
    reporters = {event.claimant for event in events if event.place == REPORTED}
    start, busy_until, is_claimed, is_reported = 0, 0, False, False
    for place, event in enumerate(events):
        is_next = event.place <= _CLAIMED and event.claimant and is_claimed and place > busy_until
        if is_next and (is_reported or event.claimant in reporters):
            yield events[start:place]
            start, is_claimed, is_reported = place, False, False
        if event.place == _CLAIMED:
            is_claimed, busy_until = True, max(busy_until, last_of[event.claimant] if event.claimant else place)
        is_reported = is_reported or event.place == REPORTED
    yield events[start:]


def _has(events: list[EventSummary], place: int) -> bool:
    return any(event.place == place for event in events)


def _runs_backwards(events: list[EventSummary], *, per_claimant: bool) -> bool:
    # Two claims interleave by nature, and that is already its own anomaly. A boundary passed again is a retry.
    passed: dict[str, set[int]] = defaultdict(set)
    for event in events:
        places = passed[event.claimant if per_claimant else ""]
        if places and event.place not in places and event.place < max(places):
            return True
        places.add(event.place)
    return False
