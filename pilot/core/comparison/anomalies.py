"""What a run's events say about its runners."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal, NamedTuple

from pilot.core.records.vocabulary import RunnerShadowBoundary

AnomalyKind = Literal["double_claim", "out_of_order", "unclaimed_report", "stalled"]

_PLACE = {boundary.value: place for place, boundary in enumerate(RunnerShadowBoundary)}
_CLAIMED = _PLACE[RunnerShadowBoundary.CLAIMED]
_REPORTED = _PLACE[RunnerShadowBoundary.REPORTED]

# An event's boundary, attempt count, claim id and time.
EventSummary = tuple[str, int, str, int]


class Anomaly(NamedTuple):
    kind: AnomalyKind
    attempt_count: int
    claim_ids: tuple[str, ...] = ()


class EventFindings(NamedTuple):
    """`open_claims` maps each attempt that has no report to the time of its claim. The clock makes one `stalled`."""

    anomalies: list[Anomaly]
    open_claims: dict[int, int]


def examine(summaries: Iterable[EventSummary]) -> EventFindings:
    """The order of `summaries` does not matter. A skipped boundary is no anomaly: a runner may fail early."""
    attempts: dict[int, list[tuple[int, int, str]]] = defaultdict(list)
    for boundary, attempt, claim_id, time_ns in summaries:
        attempts[attempt].append((time_ns, _PLACE[boundary], claim_id))

    findings = EventFindings([], {})
    for attempt in sorted(attempts):
        events = sorted(attempts[attempt])
        claim_ids = tuple(dict.fromkeys(claim_id for _, _, claim_id in events if claim_id))
        claims = [time_ns for time_ns, place, _ in events if place == _CLAIMED]
        is_reported = any(place == _REPORTED for _, place, _ in events)
        if len(claim_ids) > 1:
            findings.anomalies.append(Anomaly("double_claim", attempt, claim_ids))
        if _runs_backwards(events, per_claim=len(claim_ids) > 1):
            findings.anomalies.append(Anomaly("out_of_order", attempt))
        if is_reported and not claims:
            findings.anomalies.append(Anomaly("unclaimed_report", attempt, claim_ids))
        if claims and not is_reported:
            findings.open_claims[attempt] = claims[0]
    return findings


def _runs_backwards(events: list[tuple[int, int, str]], *, per_claim: bool) -> bool:
    # Two claims interleave by nature, and that is already its own anomaly. A boundary passed again is a retry.
    passed: dict[str, set[int]] = defaultdict(set)
    for _, place, claim_id in events:
        places = passed[claim_id if per_claim else ""]
        if places and place not in places and place < max(places):
            return True
        places.add(place)
    return False
