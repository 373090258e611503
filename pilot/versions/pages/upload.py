"""Records a version from an uploaded or pasted file. The text is never sent back, not even with a refusal."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse

from pilot.core.errors import RefusedError
from pilot.core.roles import Capability
from pilot.core.stepids.definitions import DefinitionFormat
from pilot.formats.definitions import MAX_BYTES, UnreadableError, decode_source
from pilot.versions import services, submissions
from pilot.versions.pages.diffs import diff_context
from pilot.versions.schemas import VersionSubmission, WorkflowQuery
from pilot.web.inputs import read_record
from pilot.web.pages import PageRequest, done, page


@page(Capability.REPORT, post=Capability.REPORT)
def new_version(request: PageRequest) -> HttpResponse:
    if request.method != "POST":
        context = {"query": read_record(WorkflowQuery, request.GET), "formats": list(DefinitionFormat)}
        return render(request, "versions/new.html", context)
    submission = read_record(VersionSubmission, request.POST, **_given_file(request))
    if request.POST.get("action") != "save":
        template = "versions/preview.html" if request.htmx else "versions/preview_page.html"
        return render(request, template, _preview(submissions.read_submission(request.actor, submission)))
    version, is_new = services.submit_version(request.actor, submission)
    message = f"Recorded version {version.label}."
    if not is_new:
        message = f"Nothing was recorded: but for layout, this is version {version.label}."
        if version.is_awaiting and submission.author:
            message = f"This is version {version.label} again, written by {' and '.join(version.authors)}."
    address = reverse("version", args=[version.pk]) if request.actor.can(Capability.READ) else request.path
    return done(request, address, message)


def _given_file(request: PageRequest) -> dict[str, str]:
    upload, pasted = request.FILES.get("file"), request.POST.get("source", "")
    if bool(upload) == bool(pasted.strip()):
        raise RefusedError("one_source", "must be either a chosen file or pasted text", "source")
    if not upload:
        return {"source": pasted}
    try:
        return {"source": decode_source(upload.read(MAX_BYTES + 1)), "filename": upload.name or ""}
    except UnreadableError as refusal:
        raise RefusedError(refusal.rule, refusal.message, "file") from None


def _preview(submitted: submissions.Submitted) -> dict[str, Any]:
    plan = submissions.make_plan(submitted)
    same = submissions.find_same(plan) if plan.check.accepted else None
    return {
        "plan": plan,
        "same": same,
        "label": submissions.choose_label(submitted) if plan.check.accepted and not same else "",
        "before_name": plan.parent and f"Version {plan.parent.label}",
        "after_name": "This file",
        **diff_context(plan.parent.definition if plan.parent else None, submitted.file.definition, plan.check.report),
    }
