"""Puts each mismatch in the divergence of its cause."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import F

from pilot.core.comparison.judge import Difference, cause_of
from pilot.runs.models import Divergence
from pilot.storage import bulk


@dataclass(slots=True)
class _Group:
    id: int
    state: str
    decided_ns: int | None
    accepted_through_ns: int | None
    count: int


class DivergenceGrouper:
    """The divergences that one transaction touches. Their counts change with all the others, in the batch."""

    def __init__(self, now_ns: int) -> None:
        self._now_ns = now_ns
        self._groups: dict[tuple[int, int], _Group] = {}
        self._room: dict[int, int] = {}

    def place(self, automation_id: int, differences: Sequence[Difference], time_ns: int) -> tuple[int, bool]:
        """The divergence's id, and whether an acceptance covers a run of this time."""
        signature, cause = cause_of(differences)
        group = self._group(automation_id, signature, cause)
        if group.state != Divergence.State.OPEN and time_ns > (group.decided_ns or 0):
            group.state = Divergence.State.OPEN
            reopened = {"state": group.state, "opened_ns": self._now_ns, "recurrences": F("recurrences") + 1}
            Divergence.objects.filter(pk=group.id).update(**reopened)
        return group.id, time_ns <= (group.accepted_through_ns or -1)

    def _group(self, automation_id: int, signature: int, cause: list[dict[str, Any]]) -> _Group:
        key = (automation_id, signature)
        if key not in self._groups:
            self._groups[key] = self._find(automation_id, signature, cause)
        return self._groups[key]

    def _find(self, automation_id: int, signature: int, cause: list[dict[str, Any]]) -> _Group:
        rows = bulk.select(
            "SELECT id, state, decided_ns, accepted_through_ns, count FROM runs_divergence"
            " WHERE automation_id = %s AND signature = %s",
            automation_id,
            signature,
        )
        found = _Group(*rows[0]) if rows else None
        if found and found.count:
            return found
        if signature != Divergence.OVERFLOW and not self._take_room(automation_id):
            return self._group(automation_id, Divergence.OVERFLOW, [])
        if found:
            return found
        made = Divergence.objects.create(
            automation_id=automation_id, signature=signature, cause=cause, opened_ns=self._now_ns
        )
        return _Group(made.pk, made.state, None, None, 0)

    def _take_room(self, automation_id: int) -> bool:
        if automation_id not in self._room:
            self._room[automation_id] = room_for_divergences(automation_id)
        self._room[automation_id] -= 1
        return self._room[automation_id] >= 0


def room_for_divergences(automation_id: int) -> int:
    in_use = Divergence.objects.filter(automation_id=automation_id, count__gt=0).exclude(signature=Divergence.OVERFLOW)
    return Divergence.LIMIT - in_use.count()
