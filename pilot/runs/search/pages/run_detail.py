"""One run, with its two sides next to each other."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from pilot.core.records.vocabulary import Side
from pilot.core.roles import Capability
from pilot.intake.selectors import visible_intakes
from pilot.runs.ingest.selectors import anomalies_of, judged_observations
from pilot.runs.models.measures import Measure
from pilot.runs.search.history import history_of_run
from pilot.runs.search.pages.graph import run_graph_context
from pilot.runs.search.pages.neighbours import neighbours
from pilot.runs.search.pages.side_by_side import difference_rows, lay_out, values_of
from pilot.runs.search.pages.timeline import timelines
from pilot.runs.search.schemas import RunFilter, TimelineQuery
from pilot.runs.search.selectors import visible_runs
from pilot.web.inputs import read_record
from pilot.web.pages import PageRequest, page

_MOST_COMPARISONS = 50


@page(Capability.READ)
def run_detail(request: PageRequest, pk: int) -> HttpResponse:
    run = get_object_or_404(visible_runs(request.actor), pk=pk)
    sides = judged_observations(run)
    anomalies = anomalies_of(run)
    history = history_of_run(run)
    intakes = visible_intakes(request.actor).filter(project=run.automation.project, input_ref__in=history.input_refs)
    context = {
        "run": run,
        "automation": run.automation,
        "sides": [(side, sides.get(side)) for side in Side],
        "view": lay_out(run, sides),
        "drawing": run_graph_context(run, sides),
        "timelines": timelines(run, anomalies, read_record(TimelineQuery, request.GET)),
        "anomalies": anomalies,
        "history": history,
        "reruns": list({(one.kind, one.side): one for one in history.reruns}.values()),
        "earlier": [
            (one, difference_rows(one.differences or ()), values_of(one.report.document)) for one in history.earlier
        ],
        "is_undated": bool((run.measures or 0) & Measure.UNDATED),
        "is_copy": bool((run.measures or 0) & Measure.COPY),
        "comparisons": run.comparisons.order_by("-pk")[:_MOST_COMPARISONS],
        "intakes": intakes,
        "tags": list(run.tags.items()),
        "waiver": run.automation.waivers.get(pk=run.waiver_id or 0) if run.is_waived else None,
        **neighbours(request.actor, run, read_record(RunFilter, request.GET)),
    }
    return render(request, "runs/detail.html", context)
