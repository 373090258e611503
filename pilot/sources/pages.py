from functools import cache
from typing import Any
from zoneinfo import available_timezones

from django.conf import settings
from django.http import HttpResponse, QueryDict, StreamingHttpResponse
from django.shortcuts import render

from pilot.access.selectors import project_refs
from pilot.core.errors import RefusedError, TooLargeError
from pilot.core.records.reports import MAX_BODY_BYTES
from pilot.core.roles import Capability
from pilot.formats import reports
from pilot.sources.choosing import USES, choose
from pilot.sources.exports import export_runs
from pilot.sources.schemas import ExportQuery
from pilot.sources.services import take_files
from pilot.web.inputs import read_record
from pilot.web.pages import PageRequest, page

_MAX_OPTION_LENGTH = 20_000


@page(Capability.READ)
def export(request: PageRequest) -> StreamingHttpResponse:
    return export_runs(request.actor, read_record(ExportQuery, request.GET), for_spreadsheet=True)


@page(Capability.REPORT, post=Capability.REPORT)
def upload(request: PageRequest) -> HttpResponse:
    if request.method == "POST":
        return _take(request)
    projects = project_refs(request.actor)
    context = {
        "projects": projects if request.actor.can(Capability.READ) else [],
        "formats": reports.FORMATS,
        "zones": _zones(),
        "max_bytes": MAX_BODY_BYTES,
        "max_files": settings.DATA_UPLOAD_MAX_NUMBER_FILES,
    }
    return render(request, "sources/upload.html", context)


def _take(request: PageRequest) -> HttpResponse:
    files = request.FILES.getlist("files")
    if not files:
        raise RefusedError("required", "choose at least one file", "files")
    if sum(file.size or 0 for file in files) > MAX_BODY_BYTES:
        raise TooLargeError("body_too_large", "must be at most 16 MiB in all; `pilot import` has no limit", "files")
    typed, opened = _options(request.POST), [reports.ReportFile(file.open(), file.name or "") for file in files]
    # Only the page's script can keep the files while their columns are chosen, and nothing is guessed unseen.
    choices = choose(opened, typed, request.POST.dict()) if "choosing" in request.POST else None
    context: dict[str, Any] = {"choices": choices, "uses": USES, "is_many": len(files) > 1}
    if not (choices and choices.lacking):
        each = list(zip(opened, choices.options if choices else [typed] * len(opened), strict=True))
        context["upload"] = take_files(request.actor, each, is_preview=request.POST.get("intent") != "import")
    template = "sources/outcome.html" if request.htmx else "sources/outcome_page.html"
    response = render(request, "sources/choices.html" if choices else template, context)
    response["Cache-Control"] = "no-store"
    return response


def _options(form: QueryDict) -> reports.ImportOptions:
    typed: dict[str, Any] = {name: form.get(name, "") for name in reports.OPTION_NAMES}
    for name, text in typed.items():
        if len(text) > _MAX_OPTION_LENGTH:
            raise RefusedError("too_long", f"must be at most {_MAX_OPTION_LENGTH:,} characters", name)
    for name in reports.REPEATED_OPTIONS:
        typed[name] = [line for line in typed[name].splitlines() if line.strip()]
    try:
        return reports.parse_options(**typed)
    except RefusedError as refusal:
        input_name = str(refusal.field).removeprefix("--").replace("-", "_")
        raise RefusedError(refusal.rule, refusal.message, input_name) from None


@cache
def _zones() -> list[str]:
    return sorted(zone for zone in available_timezones() if "/" in zone)
