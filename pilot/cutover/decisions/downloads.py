"""A decision's frozen evidence as a file."""

from django.http import HttpResponse
from django.template.loader import render_to_string

from pilot.core.errors import ConflictError
from pilot.cutover.decisions.display import evidence_context
from pilot.cutover.models import Decision
from pilot.cutover.readiness.display import Json


def as_json(decision: Decision) -> HttpResponse:
    _frozen(decision)
    return _attachment(decision, "json", decision.evidence_json, "application/json")


def as_html(decision: Decision) -> HttpResponse:
    context = {**evidence_context(_frozen(decision), linked=False), "sha256": decision.evidence_sha256}
    return _attachment(decision, "html", render_to_string("cutover/record.html", context), "text/html; charset=utf-8")


def _frozen(decision: Decision) -> Json:
    if decision.evidence is None or not decision.evidence_sha256:
        raise ConflictError("no_evidence", f"evidence is frozen on approval, and this decision is {decision.state}")
    return decision.evidence


def _attachment(decision: Decision, extension: str, content: str, content_type: str) -> HttpResponse:
    disposition = f'attachment; filename="decision-{decision.pk}-evidence.{extension}"'
    return HttpResponse(content, content_type, headers={"Content-Disposition": disposition})
