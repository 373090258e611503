"""Bounds what is kept of spans. A step that has to go leaves a note, so that its run is not taken for whole."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from django.db.models import QuerySet

from pilot.core.times import DAY
from pilot.formats.traces.spans import Kind, Span
from pilot.sources.models import StoredSpan
from pilot.sources.traces import rows
from pilot.storage.transactions import delete_in_batches, pause_for_other_writers, write_transaction

MAX_RELATED = 10_000  # the spans of one trace, or the steps that name one run: each new one has them all read
MAX_WAITING = 100_000  # of one sender and kind
WAITS_NS = {Kind.STEP: 7 * DAY, Kind.LOST: 90 * DAY}
TOO_MANY_SPANS, STEPS_EXPIRED = "too_many_spans", "steps_expired"

_BATCH = 500
_FOREVER = 2**63 - 1


class Room(NamedTuple):
    new: list[Span]
    left_out: list[Span]
    lost: set[Span]  # stand for those


def make_room(spans: list[Span], senders_projects: tuple[str, ...] | None) -> Room:
    """Under the lock. Spans that are stored already are in no part of the answer."""
    stored = {row.span for row in rows.in_traces({span.trace_id for span in spans})}
    steps = [span for span in spans if span.kind == Kind.STEP]
    in_trace = Counter(span.trace_id for span in stored)
    with_name = Counter(row.span.run_name for row in rows.steps_named_like(steps))
    room = Room([], [], set())
    for span in dict.fromkeys(span for span in spans if span not in stored):
        name = span.run_name if span.kind == Kind.STEP else None
        lost = []
        if in_trace[span.trace_id] >= MAX_RELATED:
            lost.append(Span(Kind.LOST.value, span.trace_id, senders_projects=senders_projects))
        if name and (lost or with_name[name] >= MAX_RELATED):
            place = f"named-{rows.name_digest(span)}"
            lost.append(Span(Kind.LOST.value, place, project=span.project, side=span.side, run_id=span.run_id))
        if lost:
            room.left_out.append(span)
            room.lost.update(one._replace(end_ns=_FOREVER, rule=TOO_MANY_SPANS) for one in lost)
        else:
            room.new.append(span)
            in_trace[span.trace_id] += 1
            with_name[name] += 1
    return room


def drop_surplus(sender: str) -> None:
    """Under the lock. The longest waiting go first, so steps that never get a run cannot keep others out."""
    for kind in WAITS_NS:
        newest_first = _waiting(kind).filter(sender=sender).order_by("-received_ns")
        _drop(newest_first.values_list("pk", flat=True)[MAX_WAITING : MAX_WAITING + 2 * _BATCH])


def expire_waiting() -> None:
    for kind, waits_ns in WAITS_NS.items():
        overdue = _waiting(kind).filter(received_ns__lt=time.time_ns() - waits_ns)
        while overdue.exists():
            with write_transaction():
                rows.lock_spans()
                for sender in _drop(overdue.values_list("pk", flat=True)[:_BATCH]):
                    drop_surplus(sender)
            pause_for_other_writers()


def prune_spans(cutoff: int, project_ref: str | None, *, dry_run: bool) -> int:
    """Those of runs that ended before `cutoff`. Runs go first, so that none is reported again with fewer steps."""
    spans = StoredSpan.objects.filter(run_end_ns__lt=cutoff)
    spans = spans.filter(project_ref=project_ref) if project_ref else spans
    if dry_run:
        return spans.count()
    return sum(delete_in_batches(part, lock=rows.lock_spans) for part in (spans.filter(kind=Kind.RUN), spans))


def _waiting(kind: Kind) -> QuerySet[StoredSpan]:
    return StoredSpan.objects.filter(run_end_ns=None, kind=kind)


def _drop(ids: Iterable[int]) -> set[str]:
    """Returns the senders who have new notes of lost steps."""
    dropped = StoredSpan.objects.filter(pk__in=list(ids))
    senders = set()
    times: defaultdict[tuple[str, Span], list[int]] = defaultdict(list)
    for sender, text in dropped.values_list("sender", "span_json"):
        if (step := Span.from_json(text)).kind == Kind.STEP:
            senders.add(sender)
            times[sender, step.whose] += (step.start_ns, step.end_ns or _FOREVER)
    dropped.delete()
    lost = [
        (sender, whose._replace(kind=Kind.LOST.value, start_ns=min(ns), end_ns=max(ns), rule=STEPS_EXPIRED))
        for (sender, whose), ns in times.items()
    ]
    for sender in senders:
        rows.add_spans((span for its_sender, span in lost if its_sender == sender), sender, time.time_ns())
    return senders
