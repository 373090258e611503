"""Keeps each automation's last known readiness. One that nothing has touched is judged again only for the clock."""

import time
from collections.abc import Iterator

from django.db.models import OuterRef, Subquery

from pilot.access.models import AuditEntry, Project
from pilot.core.compare import digest_of
from pilot.core.times import SECOND
from pilot.cutover.models import LastReadiness
from pilot.cutover.selectors import readiness_of
from pilot.runs import tallies
from pilot.runs.models import Automation, Kind
from pilot.storage.transactions import write_transaction

_UNTOUCHED_FOR = 120 * SECOND
_SECONDS_A_TURN = 0.5


def refresh_due() -> None:
    """A worker's turn: the longest waiting first, for a bounded time, so that many automations cannot hog a core."""
    deadline = time.monotonic() + _SECONDS_A_TURN
    for automation_id, fingerprint in _due(time.time_ns() - _UNTOUCHED_FOR):
        refresh(automation_id, fingerprint)
        if time.monotonic() > deadline:
            return


def refresh_all() -> None:
    for automation_id, fingerprint in _due(time.time_ns()):
        refresh(automation_id, fingerprint)


def refresh(automation_id: int, fingerprint: int = 0) -> None:
    """The fingerprint must be older than this reading, so that a change between the two is noticed next time."""
    started_ns = time.time_ns()
    readiness = readiness_of(Automation.objects.select_related("project").get(pk=automation_id))
    values = {
        "verdict": readiness.verdict,
        "unmet": readiness.unmet,
        "summary": readiness.summary,
        "as_of_ns": started_ns,
        "fingerprint": fingerprint,
    }
    with write_transaction():
        # Another worker may have stored a later reading meanwhile. That one stays.
        if not LastReadiness.objects.filter(pk=automation_id, as_of_ns__lt=started_ns).update(**values):
            LastReadiness.objects.bulk_create([LastReadiness(pk=automation_id, **values)], ignore_conflicts=True)


def _due(stale_before_ns: int) -> Iterator[tuple[int, int]]:
    """Reports change the verdict counts, and every change by a person is an entry in the project's audit log."""
    newest_entry = AuditEntry.objects.filter(project_ref=OuterRef("ref")).order_by("-id").values("id")[:1]
    entries = dict(Project.objects.annotate(entry=Subquery(newest_entry)).values_list("pk", "entry"))
    columns = ("last_readiness__as_of_ns", "last_readiness__fingerprint", "pk", "project_id")
    rows = list(Automation.objects.values_list(*columns, "generation", "judged_generation"))
    verdicts = tallies.all_time([row[2] for row in rows], Kind.VERDICT)
    for as_of_ns, known, pk, project_id, *generations in sorted(rows, key=lambda row: row[0] or 0):
        fingerprint = digest_of(repr((entries.get(project_id), generations, sorted(verdicts[pk].items()))).encode())
        if fingerprint != known or as_of_ns < stale_before_ns:
            yield pk, fingerprint
