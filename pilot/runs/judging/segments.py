"""Gives each of a run's tags its segment, within an automation's limits."""

from dataclasses import dataclass

from pilot.core.segments import MOST_KEYS, MOST_VALUES, OTHER_VALUES
from pilot.runs.models import Segment
from pilot.storage import bulk


@dataclass
class _Key:
    ids: dict[str, int]  # by value
    in_use: set[str]


class SegmentFinder:
    """Serves one transaction, under the automations' locks."""

    def __init__(self) -> None:
        self._keys: dict[tuple[int, str], _Key] = {}
        self._keys_in_use: dict[int, set[str]] = {}

    def find(self, automation_id: int, key: str, value: str) -> tuple[int, str] | None:
        """The segment's id and value. None if the automation counts too many other keys."""
        known = self._keys.get((automation_id, key)) or self._read(automation_id, key)
        if not known.in_use and not self._take_room(automation_id, key):
            return None
        if value not in known.in_use and len(known.in_use - {OTHER_VALUES}) >= MOST_VALUES:
            value = OTHER_VALUES
        if value not in known.ids:
            known.ids[value] = Segment.objects.create(automation_id=automation_id, key=key, value=value).pk
        known.in_use.add(value)
        return known.ids[value], value

    def _read(self, automation_id: int, key: str) -> _Key:
        query = "SELECT value, id, run_count FROM runs_segment WHERE automation_id = %s AND key = %s"
        rows = bulk.select(query, automation_id, key)
        known = _Key({value: pk for value, pk, _ in rows}, {value for value, _, runs in rows if runs})
        return self._keys.setdefault((automation_id, key), known)

    def _take_room(self, automation_id: int, key: str) -> bool:
        if automation_id not in self._keys_in_use:
            in_use = Segment.objects.filter(automation_id=automation_id, run_count__gt=0)
            self._keys_in_use[automation_id] = set(in_use.values_list("key", flat=True).distinct())
        if len(keys := self._keys_in_use[automation_id]) < MOST_KEYS:
            keys.add(key)
        return key in keys
