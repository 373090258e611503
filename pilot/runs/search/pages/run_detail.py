"""One run, with its two sides next to each other."""

from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from pilot.core.records.vocabulary import Side, Verdict
from pilot.core.roles import Capability
from pilot.intake.selectors import visible_intakes
from pilot.runs.ingest.selectors import anomalies_of, events_of, judged_observations
from pilot.runs.models import Run
from pilot.runs.models.measures import Measure
from pilot.runs.search.history import history_of_run
from pilot.runs.search.pages.graph import run_graph_context
from pilot.runs.search.pages.side_by_side import difference_rows, lay_out, values_of
from pilot.runs.search.pages.timeline import timeline
from pilot.runs.search.selectors import visible_runs
from pilot.storage.keyset import Listing
from pilot.web.pages import PageRequest, page

_MOST_COMPARISONS = 50


@page(Capability.READ)
def run_detail(request: PageRequest, pk: int) -> HttpResponse:
    run = get_object_or_404(visible_runs(request.actor), pk=pk)
    sides = judged_observations(run)
    events = events_of(run)
    history = history_of_run(run)
    intakes = visible_intakes(request.actor).filter(project=run.automation.project, input_ref=run.input_ref or "")
    neighbours = Run.objects.filter(automation=run.automation)
    context = {
        "run": run,
        "automation": run.automation,
        "sides": [(side, sides.get(side)) for side in Side],
        "view": lay_out(run, sides),
        "drawing": run_graph_context(run),
        "timeline": timeline(events),
        "event_count": len(events),
        "anomalies": anomalies_of(run, events),
        "history": history,
        "reruns": list({(one.kind, one.side): one for one in history.reruns}.values()),
        "earlier": [
            (one, difference_rows(one.differences or ()), values_of(one.report.document)) for one in history.earlier
        ],
        "is_undated": bool((run.measures or 0) & Measure.UNDATED),
        "is_copy": bool((run.measures or 0) & Measure.COPY),
        "comparisons": run.comparisons.order_by("-pk")[:_MOST_COMPARISONS],
        "intake": intakes.first() if run.input_ref else None,
        "runs": _beside(run, neighbours),
        "mismatches": _beside(run, neighbours.filter(verdict=Verdict.MISMATCH)),
    }
    return render(request, "runs/detail.html", context)


def _beside(run: Run, runs: QuerySet[Run]) -> dict[str, Run | None]:
    listing, position = Listing([runs.only("time_ns")], by="time_ns"), (run.time_ns, run.pk)
    return {
        "newer": next(iter(listing.before(position, 1)), None),
        "older": next(iter(listing.after(position, 1)), None),
    }
