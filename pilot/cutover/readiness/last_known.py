"""Readiness for many automations at once, from what a worker last stored."""

import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from django.db.models import OuterRef, QuerySet

from pilot.access.selectors import visible_projects
from pilot.audit.selectors import newest_entry
from pilot.core.actor import SYSTEM
from pilot.core.comparison.judge import digest_of
from pilot.core.readiness import ReadinessVerdict
from pilot.cutover.models import LastReadiness
from pilot.cutover.readiness.documents import Readiness
from pilot.cutover.readiness.selectors import readiness_of
from pilot.runs.models import Automation

_COUNTERS = ("changes", "generation", "judged_generation")


def stored_values(readiness: Readiness) -> dict[str, Any]:
    names = ("verdict", "unmet", "summary", "next_step", "ready_on")
    return {name: getattr(readiness, name) for name in names} | {"as_of_ns": readiness.as_of}


def fingerprints(automations: QuerySet[Automation]) -> dict[int, int]:
    """Of what each is judged on, the clock aside."""
    entries = _newest_entries()
    rows = automations.values_list("pk", "project_id", *_COUNTERS)
    return {pk: _fingerprint(entries.get(project_id), counters) for pk, project_id, *counters in rows}


def recent_readiness(automations: Sequence[Automation], seconds: float) -> dict[int, LastReadiness]:
    """What has changed since it was stored is judged now, for about so long, and not stored.

    Past that, a stored verdict is a moment old, which will do for any but `ready`. That one is left out instead.
    """
    deadline, entries = time.monotonic() + seconds, _newest_entries()
    stored = LastReadiness.objects.in_bulk([one.pk for one in automations])
    known = {pk: last for pk, last in stored.items() if not last.is_stale}
    changed = [
        one
        for one in automations
        if one.pk not in known
        or known[one.pk].fingerprint != _fingerprint(entries.get(one.project_id), [getattr(one, n) for n in _COUNTERS])
    ]
    for one in changed:
        if one.pk in known and known[one.pk].verdict == ReadinessVerdict.READY:
            del known[one.pk]
    for one in sorted(changed, key=lambda one: one.pk in known):
        if time.monotonic() >= deadline:
            break
        with suppress(Automation.DoesNotExist):  # its only import was withdrawn
            known[one.pk] = LastReadiness(pk=one.pk, **stored_values(readiness_of(one)))
    return known


def _newest_entries() -> dict[int, int | None]:
    return dict(visible_projects(SYSTEM).annotate(entry=newest_entry(OuterRef("ref"))).values_list("pk", "entry"))


def _fingerprint(newest_entry_id: int | None, counters: list[int]) -> int:
    """Reports raise an automation's `changes`, and every change by a person is an entry in its project's audit log."""
    return digest_of(repr((newest_entry_id, counters)).encode())
