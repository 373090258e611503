"""Readiness for many automations at once, from what a worker last stored.

A stored one holds until its runs change, a person changes its project, a source of it falls behind or catches up, or
the moment comes at which time alone could change a check. One that no longer holds is never read as `ready`.
"""

import math
import time
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Self

from django.db.models import BigIntegerField, Case, F, OuterRef, Q, QuerySet, Value, When
from django.db.models.expressions import CombinedExpression
from django.db.models.functions import Coalesce

from pilot.audit.selectors import lately_edited, newest_entry
from pilot.core.actor import SYSTEM
from pilot.core.readiness import ReadinessVerdict
from pilot.core.times import HOUR, SECOND
from pilot.cutover.models import LastReadiness
from pilot.cutover.readiness.documents import Readiness
from pilot.cutover.readiness.selectors import readiness_from
from pilot.jobs.selectors import a_worker_lives
from pilot.runs.automations.selectors import visible_automations
from pilot.runs.evidence.clock import holds_until_ns
from pilot.runs.evidence.selectors import read_evidence
from pilot.runs.models import Automation
from pilot.sources.following.selectors import sources_behind, visible_sources
from pilot.storage.transactions import read_snapshot

NOT_READY = [one.value for one in ReadinessVerdict if one is not ReadinessVerdict.READY]
RENEWED_AFTER = HOUR  # even if it holds, as its advice and its forecast move with the clock
_NOT_GREEN = Q(last_readiness__verdict__in=NOT_READY)
_LEFT_ALONE_FOR = 15 * SECOND  # by the clock alone: in a dense history, some run is always leaving the window
_STALE_AFTER = 600 * SECOND  # without a worker's look
_CLOCKS_DIFFER_BY = 60 * SECOND  # at most; a reading from further ahead was judged by a wrong clock
_FEW = 3
_SECONDS_FOR_METRICS = 0.5


def values_to_store(automation_id: int) -> dict[str, Any]:
    """Judged now, with what it was judged on, all of one moment."""
    with read_snapshot():
        automation = visible_automations(SYSTEM).annotate(fingerprint=_fingerprint()).get(pk=automation_id)
        was_behind = bool(sources_behind(automation))
        evidence = read_evidence(automation_id, time.time_ns())
        readiness = readiness_from(evidence)
        return {
            **{name: getattr(readiness, name) for name in ("verdict", "unmet", "summary", "next_step", "ready_on")},
            "as_of_ns": readiness.as_of,
            "holds_until_ns": holds_until_ns(evidence),
            "fingerprint": automation.fingerprint,
            "changes": automation.changes,
            "was_behind": was_behind,
        }


def find_due(now_ns: int) -> tuple[list[int], list[int]]:
    """Those that have changed themselves, and those where only something else has. Longest waiting first."""
    has_lapsed = Q(last_readiness__holds_until_ns__lte=now_ns, as_of_ns__lt=now_ns - _LEFT_ALONE_FOR)
    rows = list(
        visible_automations(SYSTEM)
        .annotate(as_of_ns=Coalesce("last_readiness__as_of_ns", 0, output_field=BigIntegerField()))
        .filter(Q(as_of_ns__lt=now_ns - RENEWED_AFTER) | has_lapsed | _is_ahead(now_ns) | ~_is_unchanged())
        .order_by("as_of_ns", "pk")
        .values_list("pk", "changes", "last_readiness__changes", "as_of_ns", "project__ref", "ref")
    )
    edited = lately_edited() if rows else {}
    changed: list[int] = []
    others: list[int] = []
    for pk, changes, stored_changes, as_of_ns, project, ref in rows:
        has_changed = changes != stored_changes or edited.get((project, ref), 0) > as_of_ns
        (changed if has_changed else others).append(pk)
    return changed, others


class LastKnown:
    """For queries of automations: readiness as just judged, or else as stored."""

    def __init__(self, judged: Mapping[int, Readiness], is_usable: Q) -> None:
        self.judged, self.is_usable = judged, is_usable

    @classmethod
    def just_judged(cls, readiness: Readiness) -> Self:
        return cls({readiness.id: readiness}, Q(pk=None))

    @classmethod
    def judging(cls, automations: QuerySet[Automation], seconds: float) -> Self:
        """For about so long, judges those of which nothing would be known. It stores nothing.

        A verdict other than `ready` may be a moment old. Those are judged too if time has no limit, or if a few have
        changed. Not for the clock alone, nor during re-judging: either would outdate the answer at once.
        """
        is_unchanged, is_watched = _is_unchanged(), _is_watched()
        holds = Q(last_readiness__holds_until_ns__gt=time.time_ns()) & is_unchanged
        is_rejudging = ~Q(generation=F("judged_generation"))
        can_wait = holds if math.isinf(seconds) else holds | (_NOT_GREEN & (is_unchanged | is_rejudging))
        urgency = Case(When(is_watched & can_wait, then=0), When(is_watched & _NOT_GREEN, then=1), default=2)
        outdated = list(automations.annotate(urgency=urgency).filter(urgency__gt=0).values_list("urgency", "pk"))
        unknown, others = (sorted(pk for its, pk in outdated if its == level) for level in (2, 1))
        judged, deadline = {}, time.monotonic() + seconds
        for pk in unknown + (others if len(others) <= _FEW or math.isinf(seconds) else []):
            if time.monotonic() >= deadline:
                break
            with suppress(Automation.DoesNotExist):  # its only import was withdrawn
                judged[pk] = readiness_from(read_evidence(pk, time.time_ns()))
        return cls(judged, is_watched & (_NOT_GREEN | holds))

    def value(self, name: str) -> Case:
        """Null if it is not known."""
        field: Any = LastReadiness._meta.get_field(name)
        holders = defaultdict(list)
        for pk, readiness in self.judged.items():
            holders[getattr(readiness, name)].append(pk)
        return Case(
            *(When(pk__in=ids, then=Value(value, field)) for value, ids in holders.items()),
            When(self.is_usable, then=F(f"last_readiness__{name}")),
            output_field=field,
        )


def last_known_readiness() -> dict[int, LastReadiness | Readiness]:
    """Of the automations that a worker has looked at lately."""
    watched = visible_automations(SYSTEM).filter(_is_watched())
    last = LastKnown.judging(watched.exclude(_NOT_GREEN), _SECONDS_FOR_METRICS)
    return {**LastReadiness.objects.filter(automation__in=watched.filter(last.is_usable)).in_bulk(), **last.judged}


def _is_watched() -> Q:
    """A live worker looks at every one in each turn, though it judges few."""
    now_ns = time.time_ns()
    stale_before_ns = now_ns - _STALE_AFTER
    is_not_overdue = Q(last_readiness__as_of_ns__gte=stale_before_ns - RENEWED_AFTER)
    is_recent = Q(last_readiness__as_of_ns__gte=stale_before_ns) | (is_not_overdue & Q(a_worker_lives()))
    return is_recent & ~_is_ahead(now_ns)


def _is_ahead(now_ns: int) -> Q:
    return Q(last_readiness__as_of_ns__gt=now_ns + _CLOCKS_DIFFER_BY)


def _is_unchanged() -> Q:
    return Q(last_readiness__fingerprint=_fingerprint()) & ~Q(pk__in=_with_sources_that_turned())


def _fingerprint() -> CombinedExpression:
    """Reports raise an automation's `changes`, and every change by a person is an entry in its project's audit log.

    Each term only ever rises, so the sum tells any change.
    """
    entry = Coalesce(newest_entry(OuterRef("project__ref")), 0, output_field=BigIntegerField())
    return F("changes") + F("generation") + F("judged_generation") + entry


def _with_sources_that_turned() -> list[int]:
    """The automations for which a source has fallen behind, or all have caught up, since they were judged."""
    if not (followed := list(visible_sources(SYSTEM).exclude(every_seconds=None))):
        return []
    behind = {(one.project_id, ref) for one in followed if one.is_behind for ref in one.automation_refs}
    stored = LastReadiness.objects.filter(Q(was_behind=True) | Q(automation__project__in={pk for pk, _ in behind}))
    rows = stored.values_list("pk", "was_behind", "automation__project", "automation__ref")
    return [pk for pk, was_behind, project_id, ref in rows if was_behind != ((project_id, ref) in behind)]
