"""The segments, and the page for missing runs: why they do not pair, sampling and waivers."""

import time
from collections import Counter
from dataclasses import replace
from typing import Annotated, Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from pydantic import Field

from pilot.core.facts import Facts
from pilot.core.phrases import counted
from pilot.core.readiness.checks.coverage import coverage as coverage_check
from pilot.core.records.vocabulary import Verdict
from pilot.core.revisions import revision_of
from pilot.core.roles import Capability
from pilot.core.validation.base import Record
from pilot.core.validation.values import Reason
from pilot.cutover.coverage.selectors import most_telling, segment_rows
from pilot.cutover.readiness.loosenings.excuses import waivers
from pilot.runs.automations.selectors import shown_of_automation, visible_automations
from pilot.runs.automations.services import configure_automation
from pilot.runs.evidence.pairing import pairing_of
from pilot.runs.evidence.selectors import read_evidence
from pilot.runs.models import Automation
from pilot.runs.models.measures import Measure
from pilot.runs.triage.schemas import NewWaiver, WaivedRuns
from pilot.runs.triage.waivers import runs_to_waive, shown_of_runs, waive_runs
from pilot.web.inputs import read_record, sent_revision
from pilot.web.pages import PageRequest, done, page
from pilot.web.paging import PageNumber, paginate_list

_SEGMENTS_A_PAGE = 100
_IDS_SHOWN = 5


class SegmentQuery(Record):
    page: PageNumber = 1


class Sample(Record):
    percent: Annotated[float, Field(ge=0.0001, le=100)]

    @property
    def rate(self) -> float:
        return round(self.percent / 100, 12)


class NewSample(Sample):
    reason: Reason


@page(Capability.READ)
def segments(request: PageRequest, pk: int) -> HttpResponse:
    automation = _find(request, pk)
    found = paginate_list(
        most_telling(segment_rows(automation)), _SEGMENTS_A_PAGE, read_record(SegmentQuery, request.GET)
    )
    return render(request, "cutover/segments.html", {"automation": automation, "page": found, "segments": found.rows})


@page(Capability.READ)
def coverage(request: PageRequest, pk: int) -> HttpResponse:
    automation = _find(request, pk)
    evidence, pairing = read_evidence(pk, time.time_ns()), pairing_of(automation)
    facts = evidence.facts
    context = {
        "automation": automation,
        "facts": facts,
        "check": coverage_check(facts, automation.settings.policy),
        "waivers": waivers(evidence),
        "cause": pairing.cause,
        "unpaired": [("current side", pairing.current[:_IDS_SHOWN]), ("shadow", pairing.shadow[:_IDS_SHOWN])],
        "shows_pairing": pairing.cause or (pairing.current and pairing.shadow),
        "percent": f"{automation.settings.sample_rate * 100:.10g}",
        "revision": revision_of(shown_of_automation(automation)),
    }
    return render(request, "cutover/coverage.html", context)


@page(post=Capability.APPROVE)
def sample(request: PageRequest, pk: int) -> HttpResponse:
    automation = _find(request, pk)
    if "preview" in request.POST:
        settings = automation.settings.model_copy(update={"sample_rate": read_record(Sample, request.POST).rate})
        return _preview(request, automation, replace(_facts(automation), settings=settings))
    wanted = read_record(NewSample, request.POST)
    patch = {"sample_rate": wanted.rate, "reason": wanted.reason, **sent_revision(request.POST)}
    configure_automation(request.actor, automation, patch)
    return done(request, reverse("readiness", args=[pk]), "The sample rate is saved. The next decision shows it.")


@page(post=Capability.APPROVE)
def waive(request: PageRequest, pk: int) -> HttpResponse:
    automation = _find(request, pk)
    if "preview" not in request.POST:
        waived = waive_runs(request.actor, automation, read_record(NewWaiver, request.POST))
        return done(
            request, reverse("readiness", args=[pk]), f"{counted(waived, 'run')} waived. The next decision lists that."
        )
    facts, runs = _facts(automation), runs_to_waive(request.actor, automation, read_record(WaivedRuns, request.POST))
    verdicts = Counter(run.verdict for run in runs)
    facts = replace(
        facts,
        missing_shadow=facts.missing_shadow - verdicts[Verdict.MISSING_SHADOW],
        missing_current=facts.missing_current - verdicts[Verdict.MISSING_CURRENT],
        refused=facts.refused - sum(bool((run.measures or 0) & Measure.REFUSED) for run in runs),
        skipped=0,
        waived=facts.waived + len(runs),
    )
    return _preview(request, automation, facts, waived=len(runs), revision=revision_of(shown_of_runs(runs)))


def _find(request: PageRequest, pk: int) -> Automation:
    return get_object_or_404(visible_automations(request.actor), pk=pk)


def _facts(automation: Automation) -> Facts:
    return read_evidence(automation.pk, time.time_ns()).facts


def _preview(request: PageRequest, automation: Automation, facts: Facts, **more: Any) -> HttpResponse:
    check = coverage_check(facts, automation.settings.policy)
    return render(request, "cutover/coverage_preview.html", {"check": check, **more})
