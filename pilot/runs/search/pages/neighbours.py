"""The runs before and after one: in the filtered list that it was opened from, or else in its automation."""

from typing import Any

from django.db.models import QuerySet

from pilot.core.actor import Actor
from pilot.core.records.vocabulary import Verdict
from pilot.runs.models import Run
from pilot.runs.search.schemas import RunFilter
from pilot.runs.search.selectors import filter_runs
from pilot.storage.keyset import Listing
from pilot.web.inputs import query_string

_COUNTED = 200  # each way


def neighbours(actor: Actor, run: Run, wanted: RunFilter) -> dict[str, Any]:
    if not (filters := query_string(wanted)):
        others = Run.objects.filter(automation=run.automation)
        return {"runs": _beside(run, others), "mismatches": _beside(run, others.filter(verdict=Verdict.MISMATCH))}
    listing, position = filter_runs(actor, wanted), (run.time_ns, run.pk)
    newer, older = listing.before(position, _COUNTED), listing.after(position, _COUNTED)
    place = f"{len(newer) + 1:,} of {len(newer) + 1 + len(older):,}" + " or more" * (len(older) == _COUNTED)
    return {
        "filters": filters,
        "runs": {"newer": newer[-1] if newer else None, "older": older[0] if older else None},
        "place": place if len(newer) < _COUNTED else f"Past the first {_COUNTED}",
    }


def _beside(run: Run, runs: QuerySet[Run]) -> dict[str, Run | None]:
    listing, position = Listing([runs.only("time_ns")], by="time_ns"), (run.time_ns, run.pk)
    return {
        "newer": next(iter(listing.before(position, 1)), None),
        "older": next(iter(listing.after(position, 1)), None),
    }
