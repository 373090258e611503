from typing import Any

from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse

from pilot.audit.selectors import visible_entries
from pilot.core.revisions import revision_of
from pilot.core.roles import Capability
from pilot.runs.automations.selectors import shown_of_automation
from pilot.runs.automations.step_pairs import may_be_renamed
from pilot.runs.models import Divergence, Run
from pilot.runs.search.schemas import RunFilter
from pilot.runs.search.selectors import filter_runs
from pilot.runs.triage import selectors, services
from pilot.runs.triage.explaining import deltas_of, finding
from pilot.runs.triage.pages.scopes import filter_context, value_text
from pilot.runs.triage.revisions import revision_of_divergence
from pilot.runs.triage.schemas import DivergenceDecision, DivergenceQuery
from pilot.runs.triage.suggestions import translation_for
from pilot.runs.triage.summaries import summarize
from pilot.runs.triage.wording import cause_text, subject_text
from pilot.web.inputs import query_string, read_record
from pilot.web.pages import PageRequest, done, page
from pilot.web.paging import paginate

_EXAMPLES = 10
_DAYS = 30
_MOST_PLOTS = 4
_DECISIONS = 20


@page(Capability.READ)
def divergence_list(request: PageRequest) -> HttpResponse:
    query = read_record(DivergenceQuery, request.GET)
    found = paginate(selectors.filter_divergences(request.actor, query), query)
    counts = dict(selectors.listed_divergences(request.actor, query).values_list("state").annotate(n=Count("pk")))
    counts[None] = sum(counts.values())
    context = {
        "page": found,
        "rows": [(summary, cause_text(summary.divergence)) for summary in summarize(found.rows)],
        "tabs": [
            (state, counts.get(state, 0), query_string(query, state=state, cursor=None))
            for state in (None, "open", "fixed", "accepted")
        ],
    }
    return render(request, "triage/divergences.html", context | filter_context(request.actor, query))


@page(Capability.READ)
def divergence_detail(request: PageRequest, pk: int) -> HttpResponse:
    divergence = get_object_or_404(selectors.visible_divergences(request.actor), pk=pk)
    examples = filter_runs(request.actor, RunFilter(divergence=pk)).after(None, _EXAMPLES)
    decisions = visible_entries(request.actor).filter(
        project_ref=divergence.automation.project.ref, subject=f"divergence:{pk}"
    )
    [summary], deltas = summarize([divergence], _DAYS), deltas_of(divergence)
    context = {
        "divergence": divergence,
        "summary": summary,
        "finding": finding(summary.explained_by, deltas),
        "deltas": deltas[:_MOST_PLOTS],
        "translation": translation_for(divergence),
        "may_be_renamed": bool(examples) and may_be_renamed(examples[0].differences),
        "settings_revision": revision_of(shown_of_automation(divergence.automation)),
        "cause": cause_text(divergence),
        "revision": revision_of_divergence(divergence),
        "to_try": ", ".join(subject_text(*key) for key in divergence.fix_keys[:10]),
        "examples": examples,
        "filters": f"divergence={pk}",
        "differences": _differences(examples[0]) if examples else [],
        "decisions": decisions.order_by("-pk")[:_DECISIONS],
        "rejudging": [divergence.automation] if divergence.automation.is_rejudging else [],
    }
    return render(request, "triage/divergence.html", context)


def _differences(run: Run) -> list[dict[str, Any]]:
    """Those that make its cause, each with its place among all of the run's."""
    return [
        {
            "place": place,
            "subject": subject_text(found.field, found.key),
            "current": value_text(found.current),
            "shadow": value_text(found.shadow),
        }
        for place, found in enumerate(run.differences)
        if found.excused_by in (None, "divergence")
    ]


@page(post=Capability.OPERATE)
def fix(request: PageRequest, pk: int) -> HttpResponse:
    services.fix_divergence(request.actor, *_decision(request, pk))
    return done(request, reverse("divergence", args=[pk]), "Marked fixed. A later run with this cause opens it again.")


@page(post=Capability.APPROVE)
def accept(request: PageRequest, pk: int) -> HttpResponse:
    divergence, decision = _decision(request, pk)
    services.accept_divergence(request.actor, divergence, decision)
    message = "Accepted. Any further run with this cause opens it again."
    if divergence.state == Divergence.State.OPEN:
        message = "The runs that you saw are accepted. Others have joined since, and keep this divergence open."
    return done(request, reverse("divergence", args=[pk]), message)


def _decision(request: PageRequest, pk: int) -> tuple[Divergence, DivergenceDecision]:
    divergence = get_object_or_404(selectors.visible_divergences(request.actor), pk=pk)
    return divergence, read_record(DivergenceDecision, request.POST)
