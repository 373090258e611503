"""Keeps, for each fixed divergence, a run that has tried the fix: a later one that could have shown the fault."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from pydantic_core import from_json

from pilot.core.comparison.differences import Difference, Document
from pilot.runs.models import Divergence
from pilot.runs.models.measures import COMPARED, Measure
from pilot.runs.models.state import OpenRun
from pilot.storage import bulk

_READ_AT_ONCE = 200
_LOOKED_AT = (Measure.SHADOW_RESULT | Measure.UNDATED).value
_WANTED = Measure.SHADOW_RESULT.value


class _Fix(NamedTuple):
    id: int
    automation_id: int
    decided_ns: int
    keys: list[list[str]]
    tried_by_run: int | None

    def is_tried_by(self, measures: int, time_ns: int, received_ns: int, shadow: Document) -> bool:
        """A result that was here before the fix tries nothing, even if its time is ahead."""
        is_evidence = measures & COMPARED.value and measures & _LOOKED_AT == _WANTED
        if not is_evidence or min(time_ns, received_ns) <= self.decided_ns:
            return False
        has = {("steps", step["step_id"]) for step in shadow.get("steps", ()) if step["status"] != "skipped"}
        has |= {("fields", key) for key, value in shadow.get("fields", {}).items() if value not in (None, "")}
        return all((field, key) in has for field, key in self.keys)


def keys_to_try(differences: Iterable[Difference]) -> list[list[str | None]]:
    """The steps and fields of a cause that the current side had. What only the shadow had is mended by its absence."""
    return [
        [found.field, found.key]
        for found in differences
        if found.excused_by in (None, "divergence")
        and found.field in ("steps", "fields")
        and found.current not in (None, "")
        and not (found.field == "steps" and found.current["status"] == "skipped")
    ]


def note_tries(automation_ids: Collection[int], changed: Sequence[OpenRun], touched: Collection[int]) -> None:
    """Call it once the runs are stored. `touched` has the ids of those that changed or were removed."""
    for *row, keys, tried_by_run in bulk.select(
        "SELECT id, automation_id, decided_ns, fix_keys, tried_by_run FROM runs_divergence"
        " WHERE automation_id IN ({}) AND decision = %s",
        *(list(automation_ids), Divergence.State.FIXED.value),
    ):
        if tried_by_run is None or tried_by_run in touched:
            fix = _Fix._make((*row, from_json(keys), tried_by_run))
            found = _among(fix, changed) or (tried_by_run and _among_the_stored(fix))
            if found != tried_by_run:
                Divergence.objects.filter(pk=fix.id).update(tried_by_run=found)


def _among(fix: _Fix, entries: Sequence[OpenRun]) -> int | None:
    for entry in entries:
        run, shadow = entry.run, entry.sides[1]
        if shadow and run.automation_id == fix.automation_id:
            here_ns = min(shadow.received_ns, shadow.row.imported_ns) if shadow.row else shadow.received_ns
            if fix.is_tried_by(run.measures, run.time_ns, here_ns, shadow.document):
                return run.id
    return None


def _among_the_stored(fix: _Fix) -> int | None:
    after = (fix.decided_ns, 0)
    while rows := bulk.select(
        "SELECT r.time_ns, r.id, COALESCE(r.measures, 0), COALESCE(o.received_ns, o.observed_ns), o.document_json,"
        " (SELECT MIN(i.created_ns) FROM runs_importedreport h JOIN runs_import i ON i.id = h.source_id"
        " WHERE h.run_id = r.id AND h.digest = o.digest)"
        " FROM runs_run r JOIN runs_observation o ON o.run_id = r.id AND o.digest = r.shadow_digest"
        " WHERE r.automation_id = %s AND r.time_ns >= %s AND (r.time_ns > %s OR r.id > %s)"
        " ORDER BY r.time_ns, r.id LIMIT %s",
        *(fix.automation_id, after[0], *after, _READ_AT_ONCE),
    ):
        for time_ns, run_id, measures, received_ns, document, imported_ns in rows:
            if fix.is_tried_by(measures, time_ns, min(received_ns, imported_ns or received_ns), from_json(document)):
                return int(run_id)
        after = rows[-1][:2]
    return None
