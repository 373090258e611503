"""Readiness for many automations at once, from what a worker last stored."""

import time
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from django.db.models import BigIntegerField, Case, F, OuterRef, Q, QuerySet, Value, When
from django.db.models.expressions import CombinedExpression
from django.db.models.functions import Coalesce

from pilot.audit.selectors import lately_edited, newest_entry
from pilot.core.readiness import ReadinessVerdict
from pilot.cutover.models import LastReadiness
from pilot.cutover.readiness.documents import Readiness
from pilot.cutover.readiness.selectors import readiness_from
from pilot.runs.evidence.selectors import read_evidence
from pilot.runs.models import Automation

NOT_READY = [one.value for one in ReadinessVerdict if one is not ReadinessVerdict.READY]
_NOT_GREEN = Q(last_readiness__verdict__in=NOT_READY)


def stored_values(readiness: Readiness) -> dict[str, Any]:
    names = ("verdict", "unmet", "summary", "next_step", "ready_on")
    return {name: getattr(readiness, name) for name in names} | {"as_of_ns": readiness.as_of}


class Due(NamedTuple):
    pk: int
    fingerprint: int  # of what it is judged on, the clock aside
    changes: int


def find_due(automations: QuerySet[Automation], stale_before_ns: int) -> tuple[list[Due], list[Due]]:
    """Those that have changed themselves, and those where only the project or the time has. Longest waiting first."""
    rows = list(
        automations.annotate(
            fingerprint=_fingerprint(),
            as_of_ns=Coalesce("last_readiness__as_of_ns", 0, output_field=BigIntegerField()),
            stored_fingerprint=F("last_readiness__fingerprint"),
            stored_changes=F("last_readiness__changes"),
            project_ref=F("project__ref"),
        )
        .filter(Q(as_of_ns__lt=stale_before_ns) | ~Q(stored_fingerprint=F("fingerprint")))
        .order_by("as_of_ns", "pk")
        .values_list("pk", "fingerprint", "changes", "stored_changes", "as_of_ns", "project_ref", "ref")
    )
    edited = lately_edited() if rows else {}
    changed: list[Due] = []
    others: list[Due] = []
    for pk, fingerprint, changes, stored_changes, as_of_ns, project, ref in rows:
        has_changed = changes != stored_changes or edited.get((project, ref), 0) > as_of_ns
        (changed if has_changed else others).append(Due(pk, fingerprint, changes))
    return changed, others


def judge_changed(automations: QuerySet[Automation], seconds: float) -> dict[int, Readiness]:
    """What has changed since it was stored is judged now, for about so long, and not stored.

    Those come first of which `known` would otherwise know nothing.
    """
    urgency = Case(When(_is_recent() & _is_unchanged(), then=0), When(_is_recent() & _NOT_GREEN, then=2), default=1)
    changed = automations.alias(urgency=urgency).filter(urgency__gt=0).order_by("urgency", "pk")
    judged, ids, deadline = {}, list(changed.values_list("pk", flat=True)), time.monotonic() + seconds
    for pk in ids:
        if time.monotonic() >= deadline:
            break
        with suppress(Automation.DoesNotExist):  # its only import was withdrawn
            judged[pk] = readiness_from(read_evidence(pk, time.time_ns()))
    return judged


def known(name: str, judged: Mapping[int, Readiness]) -> Case:
    """One value of readiness, for a query of automations: as just judged, or else as stored.

    A stored verdict that is a moment old will do for any but `ready`. That one is null instead.
    """
    field: Any = LastReadiness._meta.get_field(name)
    holders = defaultdict(list)
    for pk, readiness in judged.items():
        holders[getattr(readiness, name)].append(pk)
    return Case(
        *(When(pk__in=ids, then=Value(value, field)) for value, ids in holders.items()),
        When(_is_recent() & (_NOT_GREEN | _is_unchanged()), then=F(f"last_readiness__{name}")),
        output_field=field,
    )


def _is_recent() -> Q:
    return Q(last_readiness__as_of_ns__gte=time.time_ns() - LastReadiness.STALE_AFTER)


def _is_unchanged() -> Q:
    return Q(last_readiness__fingerprint=_fingerprint())


def _fingerprint() -> CombinedExpression:
    """Reports raise an automation's `changes`, and every change by a person is an entry in its project's audit log.

    Each term only ever rises, so the sum tells any change. It is never 0, which stands for unknown.
    """
    entry = Coalesce(newest_entry(OuterRef("project__ref")), 0, output_field=BigIntegerField())
    return F("changes") + F("generation") + F("judged_generation") + entry + 1
