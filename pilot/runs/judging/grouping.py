"""Puts each mismatch in the divergence of its cause."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db.models import F

from pilot.core.comparison.differences import Difference
from pilot.core.comparison.judge import cause_of
from pilot.core.records.vocabulary import Verdict
from pilot.runs.models import Divergence
from pilot.runs.models.state import OpenRun, RunState
from pilot.storage import bulk


@dataclass(slots=True)
class _Group:
    id: int
    state: str
    decision: str
    decided_ns: int | None
    last_joined_ns: int
    count: int


class DivergenceGrouper:
    """The divergences that one transaction touches. Their counts change with all the others."""

    def __init__(self, now_ns: int, run_ids: list[int]) -> None:
        self._now_ns = now_ns
        self._run_ids = run_ids
        self._groups: dict[tuple[int, int], _Group] = {}
        self._room: dict[int, int] = {}
        self._joined: dict[int, int] = {}

    def place(self, entry: OpenRun, differences: Sequence[Difference]) -> bool:
        """Sets the run's divergence, and says whether this result of it has been accepted."""
        run, stored = entry.run, entry.stored
        group = self._group(run.automation_id, *cause_of(differences))
        run.divergence_id = group.id
        if stored is None or _results_of(stored) != _results_of(run):
            # Later than every run that a page has shown, whatever this machine's clock says.
            run.joined_ns = self._joined.setdefault(group.id, max(self._now_ns, group.last_joined_ns + 1))
        if group.decided_ns is None:
            return False
        if (run.id, group.id, run.shadow_digest) in self._acceptances:
            return True
        came_back = min(run.time_ns, run.joined_ns or 0) > group.decided_ns
        if group.state != Divergence.State.OPEN and (came_back or group.decision == Divergence.State.ACCEPTED):
            group.state = Divergence.State.OPEN
            reopened = {"state": group.state, "opened_ns": self._now_ns, "recurrences": F("recurrences") + 1}
            Divergence.objects.filter(pk=group.id).update(**reopened)
        return False

    def write(self) -> None:
        bulk.update(Divergence, ["last_joined_ns"], [(joined_ns, pk) for pk, joined_ns in self._joined.items()])

    @cached_property
    def _acceptances(self) -> set[tuple[Any, ...]]:
        query = "SELECT run_id, divergence_id, shadow_digest FROM runs_acceptance WHERE run_id IN ({})"
        return set(bulk.select(query, self._run_ids))

    def _group(self, automation_id: int, signature: int, cause: list[dict[str, Any]]) -> _Group:
        key = (automation_id, signature)
        if key not in self._groups:
            self._groups[key] = self._find(automation_id, signature, cause)
        return self._groups[key]

    def _find(self, automation_id: int, signature: int, cause: list[dict[str, Any]]) -> _Group:
        rows = bulk.select(
            "SELECT id, state, decision, decided_ns, last_joined_ns, count FROM runs_divergence"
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
        return _Group(made.pk, made.state, "", None, 0, 0)

    def _take_room(self, automation_id: int) -> bool:
        if automation_id not in self._room:
            self._room[automation_id] = room_for_divergences(automation_id)
        self._room[automation_id] -= 1
        return self._room[automation_id] >= 0


def room_for_divergences(automation_id: int) -> int:
    query = "SELECT COUNT(*) FROM runs_divergence WHERE automation_id = %s AND count > 0 AND signature <> %s"
    return Divergence.LIMIT - int(bulk.select(query, automation_id, Divergence.OVERFLOW)[0][0])


def _results_of(run: RunState) -> tuple[int | None, ...]:
    return run.divergence_id, run.current_digest, run.shadow_digest


def close_where_covered(divergence_ids: Collection[int]) -> None:
    """A divergence that came back is decided again once no run is left that brought it back."""
    reopened = Divergence.objects.filter(pk__in=divergence_ids, state=Divergence.State.OPEN).exclude(decision="")
    for pk, decision, decided_ns in reopened.values_list("pk", "decision", "decided_ns"):
        after_ns = decided_ns if decision == Divergence.State.FIXED else -1
        if not bulk.select(
            "SELECT 1 FROM runs_run WHERE divergence_id = %s AND time_ns > %s AND joined_ns > %s"
            " AND verdict || '' = %s ORDER BY time_ns DESC LIMIT 1",
            *(pk, after_ns, after_ns, Verdict.MISMATCH.value),
        ):
            Divergence.objects.filter(pk=pk).update(state=decision)
